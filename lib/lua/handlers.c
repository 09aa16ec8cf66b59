/* From a turn or a job into Lua, and back. */
#include "lua/binding.h"

#include "entity/turn.h"

/* A runaway costs its node a whole allowance, and a thousand entities may run the same one. So
 * after a few overruns, a handler gets a small part of it for a while. */
enum { OVERRUNS_MAX = 3, RATION = 200 };
static const double ration_s = 2;

/* Calls the routine, which leaves all of its results on the stack. */
static void call_routine(lua_State *lua, const loka_run_t *run, int results)
{
    const loka_routine_t *routine = run->subject;
    loka_value_t arguments = run->turn->frame->arguments;
    if (arguments.count > LUA_MINSTACK / 2)
        luaL_checkstack(lua, (int)arguments.count + LUA_MINSTACK, "too many arguments");
    lua_rawgeti(lua, LUA_REGISTRYINDEX, routine->function);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, routine->script->self);
    for (size_t i = 0; i < arguments.count; i++)
        loka_lua_push(lua, arguments.items[i]);
    lua_call(lua, (int)arguments.count + 1, results);
    if (results == LUA_MULTRET)
        luaL_checkstack(lua, LUA_MINSTACK, NULL);
    if (run->lent)
        loka_lua_store_tables(lua);
}

static int run_plainly(lua_State *lua)
{
    call_routine(lua, loka_run_of(lua), 0);
    return 0;
}

static int run_method(lua_State *lua)
{
    const loka_run_t *run = loka_run_of(lua);
    call_routine(lua, run, 2);
    if (!lua_isnil(lua, 1))
        loka_reply(run->turn, loka_lua_value(lua, 1, "the result"));
    else if (lua_type(lua, 2) == LUA_TSTRING)
        loka_refuse(run->turn, "%s", lua_tostring(lua, 2));
    return 0;
}

static int run_filter(lua_State *lua)
{
    const loka_run_t *run = loka_run_of(lua);
    call_routine(lua, run, LUA_MULTRET);
    if (lua_type(lua, 1) == LUA_TSTRING)
        loka_pass(run->turn, lua_tostring(lua, 1), loka_lua_values(lua, 2, "the call"));
    else if (!lua_isnoneornil(lua, 1))
        loka_lua_raise(lua, "a filter returns nothing, or the method and arguments that go on; to "
                            "end the call, use self:reply or self:refuse");
    else if (lua_type(lua, 2) == LUA_TSTRING)
        loka_refuse(run->turn, "%s", lua_tostring(lua, 2));
    return 0;
}

static bool has_overrun_lately(loka_turn_t *turn, const loka_routine_t *routine)
{
    return routine->overruns && turn->realm->now.steady_s - routine->overran_at_s < ration_s;
}

static loka_status_t handle(loka_turn_t *turn, loka_routine_t *routine, lua_CFunction body)
{
    loka_arena_t *arena = &turn->realm->arena;
    if (!turn->allowance) {
        turn->allowance = LOKA_ARENA_NEW(arena, loka_allowance_t, 1);
        *turn->allowance = loka_turn_allowance;
    }
    loka_allowance_t *allowance = turn->allowance;
    if (routine->overruns >= OVERRUNS_MAX && has_overrun_lately(turn, routine)) {
        allowance->steps /= RATION;
        allowance->bytes /= RATION;
        allowance->limit_s /= RATION;
    }

    loka_run_t run = { allowance, arena, turn, .subject = routine, .line = routine->line };
    loka_error_t error;
    if (loka_sandbox_run(&routine->script->sandbox, &run, body, &error))
        return turn->status;
    if (allowance->excess && !has_overrun_lately(turn, routine)) {
        routine->overruns = 0;
        routine->overran_at_s = turn->realm->now.steady_s;
    }
    routine->overruns += allowance->excess != NULL;
    return loka_fail(turn, LOKA_FAILED, "%s", error.message);
}

static loka_routine_t *routine_of(loka_turn_t *turn)
{
    return (loka_routine_t *)loka_handler_data(turn);
}

/* A hook has no data of its own. */
static loka_script_t *script_of(const loka_turn_t *turn)
{
    const loka_class_t *class = turn->composition->parts[turn->frame->part].class;
    return (void *)((char *)class->component - offsetof(loka_script_t, component));
}

loka_status_t loka_lua_on_call(loka_turn_t *turn)
{
    return handle(turn, routine_of(turn), run_method);
}

loka_status_t loka_lua_on_filter(loka_turn_t *turn)
{
    return handle(turn, routine_of(turn), run_filter);
}

loka_status_t loka_lua_on_event(loka_turn_t *turn)
{
    return handle(turn, routine_of(turn), run_plainly);
}

loka_status_t loka_lua_on_attached(loka_turn_t *turn)
{
    return handle(turn, script_of(turn)->attached, run_plainly);
}

loka_status_t loka_lua_on_detached(loka_turn_t *turn)
{
    return handle(turn, script_of(turn)->detached, run_plainly);
}

/* ---- Jobs, each in a state of its own, on a worker thread ---- */

/* Its upvalue is the fraction at which the allowance was last renewed. */
static int report_progress(lua_State *lua)
{
    static const double least_gain = 0.001;
    const loka_run_t *run = loka_run_of(lua);
    double fraction = luaL_checknumber(lua, 1);
    luaL_argcheck(lua, fraction >= 0 && fraction <= 1, 1, "the fraction done is from 0 to 1");
    loka_job_progress(run->job, fraction);
    loka_lua_spend(lua, 1);
    if (fraction >= lua_tonumber(lua, lua_upvalueindex(1)) + least_gain) {
        lua_copy(lua, 1, lua_upvalueindex(1));
        *run->allowance = loka_job_allowance;
    }
    return 0;
}

static int run_job(lua_State *lua)
{
    const loka_run_t *run = loka_run_of(lua);
    const loka_routine_t *routine = run->subject;
    loka_lua_evaluate(lua, routine->script);
    loka_lua_freeze(lua);
    lua_getfield(lua, -1, "jobs");
    lua_getfield(lua, -1, run->job->type->name);
    lua_getfield(lua, -1, "run");
    loka_lua_push(lua, loka_job_input(run->job));
    lua_pushnumber(lua, 0);
    lua_pushcclosure(lua, report_progress, 1);
    loka_sandbox_of(lua)->seed = run->job->ticket;
    lua_call(lua, 2, 2);
    if (lua_isnil(lua, -2) && lua_type(lua, -1) == LUA_TSTRING)
        loka_job_refuse(run->job, "%s", lua_tostring(lua, -1));
    else
        loka_job_reply(run->job, loka_lua_value(lua, -2, "the job's result"));
    return 0;
}

loka_status_t loka_lua_run_job(loka_job_t *job)
{
    const loka_routine_t *routine = loka_job_data(job);
    loka_sandbox_t sandbox;
    loka_sandbox_open(&sandbox, routine->script->sandbox.file);
    loka_allowance_t allowance = loka_job_allowance;
    loka_arena_t arena = { 0 };
    loka_run_t run = { &allowance, &arena, .job = job, .subject = routine, .line = routine->line };
    loka_error_t error;
    if (!loka_sandbox_run(&sandbox, &run, run_job, &error))
        loka_job_refuse(job, "%s", error.message);
    loka_sandbox_close(&sandbox);
    loka_arena_free(&arena);
    return job->status;
}

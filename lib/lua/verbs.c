/* <loka/component.h> as the functions of `self`. */
#include "lua/binding.h"

#include "entity/turn.h"

enum { EFFECT_BYTES = 256 }; /* About what a turn keeps for each thing that it is asked to do. */

static loka_turn_t *turn_of(lua_State *lua)
{
    loka_turn_t *turn = loka_run_of(lua)->turn;
    if (lua_type(lua, 1) != LUA_TUSERDATA || !turn)
        loka_lua_raise(lua, "this function needs `self`: call it with a colon, as in self:name()");
    loka_lua_spend_bytes(lua, EFFECT_BYTES);
    return turn;
}

static _Noreturn void unwind(lua_State *lua, const loka_turn_t *turn)
{
    loka_lua_raise(lua, "%s", turn->error.message);
}

/* When a function has failed the turn, adds the line that called it, and stops the script. */
static int checked(lua_State *lua, loka_turn_t *turn, int results)
{
    if (!turn->status)
        return results;
    if (turn->status != LOKA_REFUSED)
        loka_error_set(&turn->error, turn->status, "%s:%d: %s", loka_sandbox_of(lua)->file,
                       loka_lua_line(lua), turn->error.message);
    unwind(lua, turn);
}

static int give(lua_State *lua, loka_value_t value)
{
    loka_lua_push(lua, value);
    return 1;
}

static int give_name(lua_State *lua, const char *name)
{
    lua_pushstring(lua, *name ? name : NULL);
    return 1;
}

/* ---- Reading ---- */

static int verb_name(lua_State *lua)
{
    return give_name(lua, loka_name(turn_of(lua)));
}

static int verb_environment(lua_State *lua)
{
    return give_name(lua, loka_environment(turn_of(lua)));
}

static int verb_holder(lua_State *lua)
{
    return give_name(lua, loka_holder(turn_of(lua)));
}

static int verb_caller(lua_State *lua)
{
    return give_name(lua, loka_caller(turn_of(lua)));
}

static int verb_caller_role(lua_State *lua)
{
    return give_name(lua, loka_role_name(loka_caller_role(turn_of(lua))));
}

static int verb_is_placing(lua_State *lua)
{
    return give(lua, loka_bool(loka_is_placing(turn_of(lua))));
}

static int verb_now(lua_State *lua)
{
    return give(lua, loka_float(loka_now(turn_of(lua))));
}

static int verb_get(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    return give(lua, loka_get(turn, loka_lua_text(lua, 2), loka_lua_text(lua, 3)));
}

static int verb_has(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    return give(lua, loka_bool(loka_has(turn, loka_lua_text(lua, 2))));
}

static int verb_responds(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    return give(lua, loka_bool(loka_responds(turn, loka_lua_text(lua, 2))));
}

static int verb_failure(lua_State *lua)
{
    const loka_error_t *failure = loka_failure(turn_of(lua));
    lua_pushstring(lua, failure ? failure->message : NULL);
    if (failure)
        lua_pushstring(lua, loka_status_name(failure->status));
    return failure ? 2 : 1;
}

static int verb_event(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    give_name(lua, loka_event_name(turn));
    lua_pushinteger(lua, loka_events_missed(turn));
    return 2;
}

/* ---- Ending a call ---- */

static loka_status_t optional_status(lua_State *lua, int index)
{
    const char *names[LOKA_UNKNOWN] = { 0 };
    for (int status = LOKA_REFUSED; status < LOKA_UNKNOWN; status++)
        names[status - LOKA_REFUSED] = loka_status_name(status);
    const char *name = luaL_optstring(lua, index, names[0]);
    return LOKA_REFUSED + loka_lua_choose(lua, name, names, "an error's code");
}

static int verb_reply(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    loka_reply(turn, loka_lua_value(lua, 2, "the result"));
    return checked(lua, turn, 0);
}

static int verb_refuse(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    loka_fail(turn, optional_status(lua, 3), "%s", loka_lua_text(lua, 2));
    unwind(lua, turn);
}

/* A ticket is text here, since a number attribute could round it. */
static int verb_defer(lua_State *lua)
{
    lua_pushfstring(lua, "#%I", (lua_Integer)loka_defer(turn_of(lua)));
    return 1;
}

static loka_ticket_t ticket_at(lua_State *lua, int index)
{
    const char *text = lua_type(lua, index) == LUA_TSTRING ? lua_tostring(lua, index) : "";
    luaL_argexpected(lua, *text == '#', index, "ticket from self:defer()");
    return strtoll(text + 1, NULL, 10);
}

static int verb_answer(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    loka_answer(turn, ticket_at(lua, 2), loka_lua_value(lua, 3, "the answer"));
    return checked(lua, turn, 0);
}

static int verb_answer_error(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    loka_answer_error(turn, ticket_at(lua, 2), optional_status(lua, 4),
                      loka_lua_value(lua, 3, "the error").type == LOKA_TEXT ? lua_tostring(lua, 3)
                                                                            : "");
    return checked(lua, turn, 0);
}

/* ---- Acting ---- */

/* The method may be this component's own, or read its attributes. */
static int invoke(lua_State *lua, loka_turn_t *turn, const char *method, loka_value_t arguments)
{
    loka_lua_spend(lua, 10);
    loka_lua_store_tables(lua);
    loka_value_t result;
    loka_invoke(turn, method, arguments, &result);
    checked(lua, turn, 0);
    loka_lua_refresh_tables(lua);
    return give(lua, result);
}

static int verb_invoke(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    const char *method = loka_lua_text(lua, 2);
    return invoke(lua, turn, method, loka_lua_values(lua, 3, method));
}

static int invoke_built_in(lua_State *lua, const char *method)
{
    loka_turn_t *turn = turn_of(lua);
    return invoke(lua, turn, method, loka_lua_values(lua, 2, method));
}

static int verb_attach(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    loka_value_t component = loka_lua_value(lua, 2, "attach");
    loka_value_t attributes = loka_lua_value(lua, 3, "attach");
    if (attributes.type == LOKA_LIST && !attributes.count)
        attributes = loka_void();
    return invoke(lua, turn, "attach", LOKA_LIST_OF(component, attributes));
}

static int verb_detach(lua_State *lua)
{
    return invoke_built_in(lua, "detach");
}

static int verb_enter(lua_State *lua)
{
    return invoke_built_in(lua, "enter");
}

static int verb_destroy(lua_State *lua)
{
    return invoke_built_in(lua, "destroy");
}

static int verb_emit(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    const char *event = loka_lua_text(lua, 2);
    loka_value_t value = loka_lua_value(lua, 3, event);
    const loka_event_type_t *types = loka_script_of(lua)->component.produces;
    for (size_t i = 0; i < LOKA_EVENTS_MAX && types[i].name; i++) {
        if (!types[i].by_attribute && !strcmp(types[i].name, event)) {
            if (types[i].type == LOKA_BYTES && value.type == LOKA_TEXT)
                value.type = LOKA_BYTES;
            loka_produce(turn, types[i].name, value);
            return checked(lua, turn, 0);
        }
    }
    return invoke(lua, turn, "loka.produce", LOKA_LIST_OF(loka_text(event), value));
}

/* Leaves the option on the stack, which keeps the text alive. */
static const char *text_option(lua_State *lua, const char *key)
{
    int type = lua_getfield(lua, 2, key);
    if (type != LUA_TNIL && type != LUA_TSTRING)
        loka_lua_raise(lua, "a call's `%s` must be a name, not a %s", key, lua_typename(lua, type));
    return type == LUA_TNIL ? NULL : loka_lua_text(lua, lua_gettop(lua));
}

static loka_call_t read_call(lua_State *lua)
{
    static const char *const keys[] = { "to",      "method",  "arguments", "on_result",
                                        "context", "answers", "timeout_s", NULL };
    loka_lua_thaw(lua, 2);
    loka_lua_check_keys(lua, 2, keys, "a call");
    loka_call_t call = { .to = text_option(lua, "to") };
    call.method = text_option(lua, "method");
    call.then = text_option(lua, "on_result");
    lua_getfield(lua, 2, "arguments");
    call.arguments = loka_lua_value(lua, -1, "the call's arguments");
    lua_getfield(lua, 2, "context");
    call.context = loka_lua_value(lua, -1, "the call's context");
    lua_getfield(lua, 2, "answers");
    call.answers = lua_toboolean(lua, -1);
    if (lua_getfield(lua, 2, "timeout_s") != LUA_TNIL)
        call.timeout_s = lua_isnumber(lua, -1) ? lua_tonumber(lua, -1) : -1;
    return call;
}

/* The entity, the method and the arguments, from `first` on. */
static loka_call_t read_short_call(lua_State *lua, int first)
{
    loka_call_t call = { .to = loka_lua_text(lua, first) };
    call.method = loka_lua_text(lua, first + 1);
    call.arguments = loka_lua_values(lua, first + 2, call.method);
    return call;
}

static int verb_call(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    loka_call_t call = lua_istable(lua, 2) ? read_call(lua) : read_short_call(lua, 2);
    loka_call(turn, &call);
    return checked(lua, turn, 0);
}

static int verb_ask(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    loka_call_t call = read_short_call(lua, 3);
    call.then = loka_lua_text(lua, 2);
    loka_call(turn, &call);
    return checked(lua, turn, 0);
}

static int verb_after(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    loka_timer_start(turn, loka_lua_text(lua, 3), luaL_checknumber(lua, 2));
    return checked(lua, turn, 0);
}

static int verb_every(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    loka_timer_repeat(turn, loka_lua_text(lua, 3), luaL_checknumber(lua, 2));
    return checked(lua, turn, 0);
}

static int verb_cancel(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    loka_timer_stop(turn, loka_lua_text(lua, 2));
    return checked(lua, turn, 0);
}

static int verb_is_scheduled(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    lua_pushboolean(lua, loka_timer_is_running(turn, loka_lua_text(lua, 2)));
    return checked(lua, turn, 1);
}

static int verb_start_job(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    loka_job_start(turn, loka_lua_text(lua, 2), loka_lua_value(lua, 3, "the job's input"),
                   loka_lua_value(lua, 4, "the job's context"));
    return checked(lua, turn, 0);
}

/* ---- Neighbours ---- */

static void push_neighbour(lua_State *lua, const loka_neighbour_t *neighbour)
{
    bool has_parent = neighbour->parent && *neighbour->parent;
    const loka_entry_t entries[] = {
        { "name", loka_text(neighbour->name) },
        { "position", loka_vec3(&neighbour->pose.position) },
        { "rotation", loka_quat(&neighbour->pose.rotation) },
        { "scale", loka_vec3(&neighbour->scale) },
        { "size", loka_vec3(&neighbour->size) },
        { "parent", loka_text(neighbour->parent) },
    };
    loka_lua_push(lua, loka_map(entries, LOKA_COUNT(entries) - !has_parent));
}

static int verb_near(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    loka_vec3_t centre;
    luaL_argexpected(lua, loka_value_vec3(loka_lua_value(lua, 2, "the centre"), &centre), 2,
                     "list of 3 numbers");
    double radius = luaL_checknumber(lua, 3);
    luaL_argcheck(lua, radius >= 0, 3, "a radius cannot be negative");
    loka_neighbours_t neighbours = loka_near(turn, centre, radius);
    checked(lua, turn, 0);
    lua_createtable(lua, (int)neighbours.count, 0);
    for (size_t i = 0; i < neighbours.count; i++) {
        push_neighbour(lua, &neighbours.items[i]);
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int verb_neighbour(lua_State *lua)
{
    loka_turn_t *turn = turn_of(lua);
    const char *component = lua_isnoneornil(lua, 3) ? NULL : loka_lua_text(lua, 3);
    const loka_neighbour_t *neighbour = loka_neighbour(turn, loka_lua_text(lua, 2));
    checked(lua, turn, 0);
    if (neighbour && !component)
        push_neighbour(lua, neighbour);
    else
        loka_lua_push(lua,
                      neighbour ? loka_neighbour_get(turn, neighbour, component) : loka_void());
    return 1;
}

const luaL_Reg loka_lua_verbs[] = {
    { "name", verb_name },
    { "environment", verb_environment },
    { "holder", verb_holder },
    { "caller", verb_caller },
    { "caller_role", verb_caller_role },
    { "is_placing", verb_is_placing },
    { "now", verb_now },
    { "get", verb_get },
    { "has", verb_has },
    { "responds", verb_responds },
    { "failure", verb_failure },
    { "event", verb_event },
    { "reply", verb_reply },
    { "refuse", verb_refuse },
    { "defer", verb_defer },
    { "answer", verb_answer },
    { "answer_error", verb_answer_error },
    { "invoke", verb_invoke },
    { "attach", verb_attach },
    { "detach", verb_detach },
    { "enter", verb_enter },
    { "destroy", verb_destroy },
    { "emit", verb_emit },
    { "call", verb_call },
    { "ask", verb_ask },
    { "after", verb_after },
    { "every", verb_every },
    { "cancel", verb_cancel },
    { "is_scheduled", verb_is_scheduled },
    { "start_job", verb_start_job },
    { "near", verb_near },
    { "neighbour", verb_neighbour },
    { NULL },
};

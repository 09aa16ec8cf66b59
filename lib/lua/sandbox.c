/* The limits on instructions, time and memory, and the way in which errors come out. */
#include "lua/sandbox.h"

#include "base/status.h"
#include "entity/turn.h"

#include <assert.h>
#include <stdio.h>
#include <time.h>

enum {
    STRIDE = 20, /* Instructions between checks: few, since one may compare megabytes of text. */
    MEMORY_MAX = 64 << 20,
    /* The allocator cannot name a line, so it refuses only what the next check would see too late.
     */
    MEMORY_CEILING = MEMORY_MAX * 3 / 2,
    ARENA_MAX = 128 << 20,
    LITTER_MAX = 1 << 20, /* That a run which was stopped leaves for the collector to find. */
    STRING_MAX = LOKA_VALUE_MAX + 64,
};

/* A turn ends well before the watchdog's 2 s, and a job before its 60 s. */
const loka_allowance_t loka_turn_allowance = { 10000000, 64 << 20, 0.5 };
const loka_allowance_t loka_job_allowance = { 2000000000, 64 << 20, 10 };

static const char too_long[] = "this ran for too long; look for an endless loop, or use a job";
static const char too_large[] = "this used too much memory: the most is 64 MB, and 4 MB a string";

static void *allocate(void *context, void *memory, size_t old_size, size_t size)
{
    loka_sandbox_t *sandbox = context;
    if (!memory && old_size == LUA_TSTRING && size > STRING_MAX)
        return NULL;
    old_size = memory ? old_size : 0;
    if (size > old_size && size - old_size > MEMORY_CEILING - sandbox->used_bytes)
        return NULL;
    void *moved = NULL;
    if (!size)
        free(memory);
    else if (!(moved = realloc(memory, size)))
        return NULL;
    sandbox->used_bytes += size - old_size;
    return moved;
}

int loka_lua_line(lua_State *lua)
{
    lua_Debug frame;
    for (int level = 0; lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "l", &frame) && frame.currentline > 0)
            return frame.currentline;
    return loka_run_of(lua)->line;
}

void loka_lua_raise(lua_State *lua, const char *format, ...)
{
    loka_error_t error;
    va_list arguments;
    va_start(arguments, format);
    loka_error_vset(&error, LOKA_FAILED, format, arguments);
    va_end(arguments);
    luaL_checkstack(lua, 4, NULL);
    lua_pushfstring(lua, "%s:%d: %s", loka_sandbox_of(lua)->file, loka_lua_line(lua),
                    error.message);
    lua_error(lua);
    abort();
}

static void on_instructions(lua_State *lua, lua_Debug *frame);

static _Noreturn void stop(lua_State *lua, const char *excess)
{
    loka_run_t *run = loka_run_of(lua);
    if (!run->allowance->excess)
        run->allowance->excess = excess;
    /* Not even a __close handler gets one more instruction. */
    lua_sethook(lua, on_instructions, LUA_MASKCOUNT, 1);
    loka_lua_raise(lua, "%s", run->allowance->excess);
}

static double read_clock_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Steps differ in cost, so the thread's time counts too. On a crowded machine it gets less, since
 * the watchdog will not wait; a mere pause costs nothing. The thread's clock is a system call,
 * which a short turn never makes. */
static bool is_overdue(loka_allowance_t *allowance)
{
    double now_s = read_clock_s(CLOCK_MONOTONIC_COARSE);
    if (allowance->started_s == 0)
        allowance->started_s = allowance->seen_s = now_s;
    if (now_s == allowance->seen_s)
        return false;
    allowance->seen_s = now_s;
    double cpu_s = read_clock_s(CLOCK_THREAD_CPUTIME_ID);
    if (allowance->cpu_started_s == 0)
        allowance->cpu_started_s = cpu_s;
    bool is_late = now_s - allowance->started_s > 2 * allowance->limit_s;
    return cpu_s - allowance->cpu_started_s > allowance->limit_s / (is_late ? 10 : 1);
}

void loka_lua_spend(lua_State *lua, int64_t steps)
{
    loka_sandbox_t *sandbox = loka_sandbox_of(lua);
    loka_allowance_t *allowance = sandbox->run->allowance;
    if (allowance->excess || steps > allowance->steps || is_overdue(allowance))
        stop(lua, sandbox->run->job ? "this job ran for too long without progress" : too_long);
    allowance->steps -= steps;
    if (sandbox->run->job && sandbox->run->job->is_cancelled)
        stop(lua, "nobody wants this job's result any more");
    if (sandbox->used_bytes > MEMORY_MAX)
        lua_gc(lua, LUA_GCCOLLECT);
    if (sandbox->used_bytes > MEMORY_MAX)
        stop(lua, too_large);
}

void loka_lua_spend_bytes(lua_State *lua, size_t bytes)
{
    const loka_run_t *run = loka_run_of(lua);
    /* The arena also holds what the methods that it invokes have used. */
    if ((run->allowance->bytes -= (int64_t)bytes) < 0 || run->arena->size > ARENA_MAX)
        stop(lua, "this reads, stores and sends too much at once: the most is 64 MB");
}

static void on_instructions(lua_State *lua, lua_Debug *frame)
{
    (void)frame;
    loka_lua_spend(lua, STRIDE);
}

bool loka_lua_is_fatal(lua_State *lua, int status)
{
    loka_run_t *run = loka_run_of(lua);
    if (status == LUA_ERRMEM && !run->allowance->excess)
        run->allowance->excess = too_large;
    return run->allowance->excess || (run->turn && run->turn->status);
}

/* Gives a place to an error that has none. */
static int locate(lua_State *lua)
{
    const char *file = loka_sandbox_of(lua)->file;
    const char *message = lua_tostring(lua, 1);
    if (!message)
        message = lua_pushfstring(lua, "error was given a %s, not text", luaL_typename(lua, 1));
    if (strncmp(message, file, strlen(file)) != 0 || message[strlen(file)] != ':')
        lua_pushfstring(lua, "%s:%d: %s", file, loka_lua_line(lua), message);
    return 1;
}

void loka_sandbox_open(loka_sandbox_t *sandbox, const char *file)
{
    *sandbox = (loka_sandbox_t){ .file = file };
    sandbox->lua = lua_newstate(allocate, sandbox);
    assert(sandbox->lua);
    *(loka_sandbox_t **)lua_getextraspace(sandbox->lua) = sandbox;
    lua_sethook(sandbox->lua, on_instructions, LUA_MASKCOUNT, STRIDE);
}

void loka_sandbox_close(loka_sandbox_t *sandbox)
{
    if (sandbox->lua)
        lua_close(sandbox->lua);
    sandbox->lua = NULL;
}

static void report(loka_sandbox_t *sandbox, int status, loka_error_t *error)
{
    lua_State *lua = sandbox->lua;
    const loka_run_t *run = sandbox->run;
    loka_lua_is_fatal(lua, status);
    /* These two do not pass through `locate`. */
    if (status == LUA_ERRMEM || status == LUA_ERRERR)
        loka_error_set(error, LOKA_FAILED, "%s:%d: %s", sandbox->file, run->line,
                       status == LUA_ERRMEM ? too_large : "stack overflow");
    else
        loka_error_set(error, LOKA_FAILED, "%s", lua_tostring(lua, -1));
    lua_pop(lua, 1);
    if (run->allowance->excess)
        lua_sethook(lua, on_instructions, LUA_MASKCOUNT, STRIDE);
}

bool loka_sandbox_run(loka_sandbox_t *sandbox, loka_run_t *run, lua_CFunction body,
                      loka_error_t *error)
{
    lua_State *lua = sandbox->lua;
    loka_run_t *outer = sandbox->run;
    size_t used_bytes = sandbox->used_bytes;
    /* A function that invokes a method has used little of the room that Lua gave it. */
    lua_pushcfunction(lua, locate);
    lua_pushcfunction(lua, body);
    sandbox->run = run;
    int status = lua_pcall(lua, 0, 0, -2);
    if (status != LUA_OK)
        report(sandbox, status, error);
    lua_pop(lua, 1);
    if (run->lent_tables)
        luaL_unref(lua, LUA_REGISTRYINDEX, run->lent_tables);
    if (run->allowance->excess && sandbox->used_bytes > used_bytes + LITTER_MAX)
        lua_gc(lua, LUA_GCCOLLECT);
    sandbox->run = outer;
    return status == LUA_OK;
}

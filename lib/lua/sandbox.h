/* A Lua state that can neither reach outside itself nor run away.
 *
 * Lua's errors are longjmps. So every function in this folder that takes a lua_State runs below
 * loka_sandbox_run, owns no memory, and raises only after Loka's own functions have returned. */
#ifndef LOKA_LUA_SANDBOX_H
#define LOKA_LUA_SANDBOX_H

#include "base/arena.h"
#include "base/buffer.h"

#include <loka/component.h>

#include <lauxlib.h>
#include <lua.h>

/* What one turn, job or load may still use, over all the scripts that take part in it. */
typedef struct loka_allowance {
    int64_t steps; /* Instructions, and their like inside library functions. */
    int64_t bytes; /* Of values that pass between Lua and Loka. */
    double limit_s;
    double started_s, seen_s, cpu_started_s;
    const char *excess; /* Why it was stopped. Nothing runs after that. */
} loka_allowance_t;

/* One entry into a sandbox. They nest when a handler invokes a method. */
typedef struct {
    loka_allowance_t *allowance;
    loka_arena_t *arena; /* For values that leave Lua. */
    loka_turn_t *turn;   /* At most one of these two. */
    loka_job_t *job;
    const void *subject; /* For the function that is run. */
    int line;            /* To blame when no line of Lua is running. */
    uint64_t lent;       /* The attributes that Lua holds as tables, */
    int lent_tables;     /* and a reference to the list of those. */
} loka_run_t;

typedef struct {
    lua_State *lua;
    const char *file;
    loka_run_t *run;
    size_t used_bytes;
    uint64_t seed; /* For math.random outside turns. */
} loka_sandbox_t;

static inline loka_sandbox_t *loka_sandbox_of(lua_State *lua)
{
    return *(loka_sandbox_t **)lua_getextraspace(lua);
}

static inline loka_run_t *loka_run_of(lua_State *lua)
{
    return loka_sandbox_of(lua)->run;
}

/* ---- sandbox.c ---- */
extern const loka_allowance_t loka_turn_allowance, loka_job_allowance;

/* Borrows `file`, and `sandbox` must stay where it is. */
void loka_sandbox_open(loka_sandbox_t *sandbox, const char *file);
void loka_sandbox_close(loka_sandbox_t *sandbox);
/* Never raises. False when `body` did, with `FILE:LINE: CAUSE` in `error`. */
bool loka_sandbox_run(loka_sandbox_t *sandbox, loka_run_t *run, lua_CFunction body,
                      loka_error_t *error);

/* The line that is running. */
int loka_lua_line(lua_State *lua);
_Noreturn LOKA_PRINTF(2) void loka_lua_raise(lua_State *lua, const char *format, ...);
/* Each raises when the allowance has run out. */
void loka_lua_spend(lua_State *lua, int64_t steps);
void loka_lua_spend_bytes(lua_State *lua, size_t bytes);
/* Whether no pcall may catch an error that ended with this status. */
bool loka_lua_is_fatal(lua_State *lua, int status);

/* ---- library.c, lists.c, patterns.c: Lua's own library, as far as it is safe ---- */
void loka_lua_open_library(lua_State *lua);
/* Each mends the library table that is on top of the stack. */
void loka_lua_meter_lists(lua_State *lua);
void loka_lua_meter_patterns(lua_State *lua);
/* Replaces its function `name` with `wrapper`, which reaches the old one as below. */
void loka_lua_wrap(lua_State *lua, const char *name, lua_CFunction wrapper);

static inline int loka_lua_call_wrapped(lua_State *lua)
{
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

/* ---- constants.c, upvalues.c: no state outside attributes ---- */
/* Makes constant all that the globals and the value on top of the stack lead to. */
void loka_lua_freeze(lua_State *lua);
bool loka_lua_is_frozen(lua_State *lua, int index);
/* Replaces a constant table with the one that holds its content, which Lua must never see. */
void loka_lua_thaw(lua_State *lua, int index);
int loka_lua_next(lua_State *lua);
/* Raises if the function on top of the stack could assign to one of its upvalues. */
void loka_lua_check_upvalues(lua_State *lua);

/* ---- values.c ---- */
/* Adds `null`, `map` and `bytes` to the table on top of the stack. */
void loka_lua_open_values(lua_State *lua);
/* Void is nil. */
void loka_lua_push(lua_State *lua, loka_value_t value);
/* A copy in the run's arena. `what` names it in errors. */
loka_value_t loka_lua_value(lua_State *lua, int index, const char *what);
/* The list of all from `first` to the top of the stack. */
loka_value_t loka_lua_values(lua_State *lua, int first, const char *what);
/* An argument that must be text. */
const char *loka_lua_text(lua_State *lua, int index);
/* Raises unless each key of that table is among `known`, which ends with NULL. */
void loka_lua_check_keys(lua_State *lua, int index, const char *const *known, const char *what);
/* The place of `word` in `known`, or else raises. */
int loka_lua_choose(lua_State *lua, const char *word, const char *const *known, const char *what);

#endif

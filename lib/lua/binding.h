/* What the parts that bind a script to Loka share. */
#ifndef LOKA_LUA_BINDING_H
#define LOKA_LUA_BINDING_H

#include "base/map.h"
#include "lua/sandbox.h"
#include "lua/script.h"

/* The `data` of a method, filter, consumer or hook. */
typedef struct {
    loka_script_t *script;
    int function; /* A reference, in the registry. */
    int line;
    int overruns; /* Of the limits, since `overran_at_s`. */
    double overran_at_s;
} loka_routine_t;

/* What Lua adds to an attribute's description. */
typedef struct {
    const char *label; /* COMPONENT.ATTRIBUTE */
    loka_type_t type;  /* Also bytes, list and map, which are stored as LOKA_ANY. */
    bool is_number;    /* Written as a whole number: a float that Lua sees as whole while it is. */
} loka_field_t;

struct loka_script {
    loka_sandbox_t sandbox; /* First, so that a lua_State leads to its script. */
    int self;               /* A reference. */
    loka_slice_t source;
    loka_arena_t arena;
    loka_routine_t *attached, *detached;
    loka_field_t fields[LOKA_ATTRIBUTES_MAX];
    loka_map_t by_key; /* Those, by the address at which Lua has interned the name. */
    loka_component_t component;
};

static inline loka_script_t *loka_script_of(lua_State *lua)
{
    return (loka_script_t *)loka_sandbox_of(lua);
}

/* ---- handlers.c ---- */
loka_handler_t loka_lua_on_call, loka_lua_on_filter, loka_lua_on_event, loka_lua_on_attached,
    loka_lua_on_detached;
loka_status_t loka_lua_run_job(loka_job_t *job);

/* ---- script.c ---- */
/* Runs the source in a fresh state, and pushes the table that it returns. */
void loka_lua_evaluate(lua_State *lua, const loka_script_t *script);

/* ---- description.c ---- */
/* Fills in the component from the table on top of the stack. */
void loka_lua_describe(lua_State *lua);

/* ---- self.c ---- */
void loka_lua_make_self(lua_State *lua);
/* That value, as it is to be stored in the attribute. */
loka_value_t loka_lua_admit(lua_State *lua, size_t attribute, int index);
/* Tables that Lua holds go into their attributes; afterwards, attributes into those tables. */
void loka_lua_store_tables(lua_State *lua);
void loka_lua_refresh_tables(lua_State *lua);

/* ---- verbs.c ---- */
extern const luaL_Reg loka_lua_verbs[];

#endif

/* Lua's standard library, less what reaches outside or keeps state, and with its work counted. */
#include "lua/sandbox.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"

#include <lualib.h>
#include <math.h>

enum { FORMAT_STEPS = 50, LOG_STEPS = 50000, LOG_LINE_MAX = 2000 };

void loka_lua_wrap(lua_State *lua, const char *name, lua_CFunction wrapper)
{
    lua_getfield(lua, -1, name);
    lua_pushcclosure(lua, wrapper, 1);
    lua_setfield(lua, -2, name);
}

/* One library function can call another again and again with no instruction between. */
static int metered(lua_State *lua)
{
    loka_lua_spend(lua, 1);
    return loka_lua_call_wrapped(lua);
}

static void meter_all(lua_State *lua)
{
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        if (!lua_iscfunction(lua, -1)) {
            lua_pop(lua, 1);
            continue;
        }
        lua_pushcclosure(lua, metered, 1);
        lua_pushvalue(lua, -2);
        lua_insert(lua, -2);
        lua_rawset(lua, -4);
    }
}

static void withhold(lua_State *lua, const char *name)
{
    lua_pushnil(lua);
    lua_setfield(lua, -2, name);
}

/* ---- The basic functions ---- */

/* Leaves whether it went well, and then the results or the error, from `base` up. */
static bool try_call(lua_State *lua, int base)
{
    loka_lua_spend(lua, 1);
    int status = lua_pcall(lua, lua_gettop(lua) - base, LUA_MULTRET, 0);
    if (status != LUA_OK && loka_lua_is_fatal(lua, status))
        lua_error(lua);
    luaL_checkstack(lua, 2, NULL);
    lua_pushboolean(lua, status == LUA_OK);
    lua_insert(lua, base);
    return status == LUA_OK;
}

static int protected_call(lua_State *lua)
{
    luaL_checkany(lua, 1);
    try_call(lua, 1);
    return lua_gettop(lua);
}

/* The handler runs afterwards: Lua would run it inside the hook, where nothing is counted. */
static int handled_call(lua_State *lua)
{
    luaL_checktype(lua, 2, LUA_TFUNCTION);
    lua_pushvalue(lua, 2);
    lua_remove(lua, 2);
    lua_insert(lua, 1);
    if (!try_call(lua, 2)) {
        lua_pushvalue(lua, 1);
        lua_insert(lua, -2);
        lua_call(lua, 1, 1);
    }
    return lua_gettop(lua) - 1;
}

/* The table gets a private copy, so that nobody can add what is refused here later on: finalisers
 * and weak tables do their work inside the collector, where nothing is counted. */
static int set_metatable(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    if (loka_lua_is_frozen(lua, 1))
        loka_lua_raise(lua, "this table is constant once the file has loaded");
    lua_settop(lua, 2);
    if (lua_isnil(lua, 2)) {
        lua_setmetatable(lua, 1);
        return 1;
    }
    luaL_checktype(lua, 2, LUA_TTABLE);
    lua_createtable(lua, 0, 4);
    lua_pushvalue(lua, 2);
    lua_setfield(lua, 3, "__metatable");
    loka_lua_thaw(lua, 2);
    for (lua_pushnil(lua); lua_next(lua, 2); lua_settop(lua, 4)) {
        loka_lua_spend(lua, 1);
        const char *key = lua_type(lua, 4) == LUA_TSTRING ? lua_tostring(lua, 4) : "";
        if (!strcmp(key, "__gc") || !strcmp(key, "__mode"))
            loka_lua_raise(lua, "a component's metatables cannot have %s", key);
        if (!strncmp(key, "__", 2))
            lua_setfield(lua, 3, key);
    }
    lua_setmetatable(lua, 1);
    lua_settop(lua, 1);
    return 1;
}

static int raw_read(lua_State *lua)
{
    loka_lua_thaw(lua, 1);
    return loka_lua_call_wrapped(lua);
}

static int raw_write(lua_State *lua)
{
    if (!loka_lua_is_frozen(lua, 1))
        return loka_lua_call_wrapped(lua);
    lua_settop(lua, 3);
    lua_settable(lua, 1); /* Which explains the refusal. */
    return 0;
}

static int print(lua_State *lua)
{
    loka_lua_spend(lua, LOG_STEPS);
    int count = lua_gettop(lua);
    luaL_Buffer line;
    luaL_buffinit(lua, &line);
    for (int i = 1; i <= count && luaL_bufflen(&line) < LOG_LINE_MAX; i++) {
        luaL_addstring(&line, i > 1 ? " " : "");
        luaL_tolstring(lua, i, NULL);
        luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    const loka_sandbox_t *sandbox = loka_sandbox_of(lua);
    loka_log_line(LOKA_LOG_INFO, "%s: %.*s",
                  sandbox->run->turn ? loka_name(sandbox->run->turn) : sandbox->file, LOG_LINE_MAX,
                  lua_tostring(lua, -1));
    return 0;
}

static int explain_absence(lua_State *lua)
{
    static const char *const absent[] = { "io",      "os",        "debug",         "package",
                                          "require", "dofile",    "loadfile",      "load",
                                          "warn",    "coroutine", "collectgarbage" };
    for (size_t i = 0; lua_type(lua, 2) == LUA_TSTRING && i < LOKA_COUNT(absent); i++)
        if (!strcmp(lua_tostring(lua, 2), absent[i]))
            loka_lua_raise(lua, "a component cannot use `%s`; it has string, table, math and utf8",
                           absent[i]);
    return 0;
}

static void open_basics(lua_State *lua)
{
    static const luaL_Reg own[] = {
        { "pcall", protected_call }, { "xpcall", handled_call }, { "setmetatable", set_metatable },
        { "next", loka_lua_next },   { "print", print },         { NULL }
    };
    static const char *const withheld[] = { "dofile", "loadfile", "load", "warn",
                                            "collectgarbage" };
    luaL_requiref(lua, LUA_GNAME, luaopen_base, true);
    for (size_t i = 0; i < LOKA_COUNT(withheld); i++)
        withhold(lua, withheld[i]);
    luaL_setfuncs(lua, own, 0);
    loka_lua_wrap(lua, "tonumber", metered);
    loka_lua_wrap(lua, "rawequal", metered);
    loka_lua_wrap(lua, "rawget", raw_read);
    loka_lua_wrap(lua, "rawlen", raw_read);
    loka_lua_wrap(lua, "rawset", raw_write);

    lua_createtable(lua, 0, 2);
    lua_pushcfunction(lua, explain_absence);
    lua_setfield(lua, -2, "__index");
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    lua_setmetatable(lua, -2);
}

/* ---- Strings and numbers ---- */

static int repeat(lua_State *lua)
{
    size_t size, gap_size;
    luaL_checklstring(lua, 1, &size);
    luaL_optlstring(lua, 3, "", &gap_size);
    lua_Integer count = luaL_checkinteger(lua, 2);
    if ((double)count * (double)(size + gap_size) > (double)(LOKA_VALUE_MAX + gap_size))
        loka_lua_raise(lua, "a string can take %d MB at most", LOKA_VALUE_MAX >> 20);
    loka_lua_spend(lua, count > 0 ? count / 2 : 0);
    return loka_lua_call_wrapped(lua);
}

static int format(lua_State *lua)
{
    loka_lua_spend(lua, (int64_t)lua_gettop(lua) * FORMAT_STEPS);
    return loka_lua_call_wrapped(lua);
}

static void open_strings(lua_State *lua)
{
    luaL_requiref(lua, LUA_STRLIBNAME, luaopen_string, true);
    withhold(lua, "dump");
    loka_lua_meter_patterns(lua);
    loka_lua_wrap(lua, "rep", repeat);
    loka_lua_wrap(lua, "format", format);
    static const char *const linear[] = { "byte", "char",   "lower",    "upper", "reverse",
                                          "pack", "unpack", "packsize", "sub" };
    for (size_t i = 0; i < LOKA_COUNT(linear); i++)
        loka_lua_wrap(lua, linear[i], metered);

    lua_pushliteral(lua, "");
    lua_getmetatable(lua, -1);
    meter_all(lua);
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
}

/* Draws on the node's generator, since Lua's own would be state that entities share. */
static int draw(lua_State *lua)
{
    loka_sandbox_t *sandbox = loka_sandbox_of(lua);
    loka_turn_t *turn = sandbox->run->turn;
    double fraction = turn ? loka_random(turn) : loka_random_fraction(&sandbox->seed);
    int count = lua_gettop(lua);
    if (!count) {
        lua_pushnumber(lua, fraction);
        return 1;
    }
    lua_Integer least = count > 1 ? luaL_checkinteger(lua, 1) : 1;
    lua_Integer most = luaL_checkinteger(lua, count > 1 ? 2 : 1);
    luaL_argcheck(lua, least <= most, count, "interval is empty");
    double span = (double)((lua_Unsigned)most - (lua_Unsigned)least) + 1;
    lua_pushinteger(lua, (lua_Integer)((lua_Unsigned)least + (lua_Unsigned)floor(fraction * span)));
    return 1;
}

/* Lua's own would also compare any number of long strings. */
static int extreme(lua_State *lua)
{
    for (int i = lua_gettop(lua); i > 0; i--)
        luaL_argexpected(lua, lua_type(lua, i) == LUA_TNUMBER, i, "number");
    return loka_lua_call_wrapped(lua);
}

void loka_lua_open_library(lua_State *lua)
{
    int top = lua_gettop(lua);
    open_basics(lua);
    open_strings(lua);
    luaL_requiref(lua, LUA_UTF8LIBNAME, luaopen_utf8, true);
    meter_all(lua);
    luaL_requiref(lua, LUA_TABLIBNAME, luaopen_table, true);
    loka_lua_meter_lists(lua);
    luaL_requiref(lua, LUA_MATHLIBNAME, luaopen_math, true);
    withhold(lua, "randomseed");
    lua_pushcfunction(lua, draw);
    lua_setfield(lua, -2, "random");
    loka_lua_wrap(lua, "min", extreme);
    loka_lua_wrap(lua, "max", extreme);
    lua_settop(lua, top);
}

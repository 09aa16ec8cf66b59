/* What a file has made while loading is shared by all of its entities, so it becomes constant. A
 * table's content moves to a hidden one, which leaves every write to meet __newindex. */
#include "lua/sandbox.h"

static const char content_key;

bool loka_lua_is_frozen(lua_State *lua, int index)
{
    if (!lua_istable(lua, index) || !lua_getmetatable(lua, index))
        return false;
    bool is_frozen = lua_rawgetp(lua, -1, &content_key) != LUA_TNIL;
    lua_pop(lua, 2);
    return is_frozen;
}

void loka_lua_thaw(lua_State *lua, int index)
{
    if (!loka_lua_is_frozen(lua, index))
        return;
    index = lua_absindex(lua, index);
    lua_getmetatable(lua, index);
    lua_rawgetp(lua, -1, &content_key);
    lua_replace(lua, index);
    lua_pop(lua, 1);
}

int loka_lua_next(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 2);
    loka_lua_thaw(lua, 1);
    if (lua_next(lua, 1))
        return 2;
    lua_pushnil(lua);
    return 1;
}

static int frozen_pairs(lua_State *lua)
{
    lua_pushcfunction(lua, loka_lua_next);
    lua_pushvalue(lua, 1);
    return 2;
}

static int frozen_length(lua_State *lua)
{
    loka_lua_thaw(lua, 1);
    lua_pushinteger(lua, (lua_Integer)lua_rawlen(lua, 1));
    return 1;
}

static int refuse_write(lua_State *lua)
{
    lua_pushglobaltable(lua);
    if (lua_rawequal(lua, 1, -1))
        loka_lua_raise(lua,
                       "cannot set the global '%s', which every entity would share and none would "
                       "keep; make it `local`, or an attribute",
                       luaL_tolstring(lua, 2, NULL));
    loka_lua_raise(lua, "cannot change a table that was made while the file loaded, which every "
                        "entity would share and none would keep; make it an attribute");
}

/* Gives an __index function the table that it knows, in place of the hidden one. */
static int index_for(lua_State *lua)
{
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_pushvalue(lua, lua_upvalueindex(2));
    lua_pushvalue(lua, 2);
    lua_call(lua, 2, 1);
    return 1;
}

/* The stack holds these while freezing. */
enum { SEEN = 1, WAITING, ITEM, CONTENT, METATABLE };

/* Pops a value, and lets it wait for its turn unless it has been seen. */
static void meet(lua_State *lua)
{
    loka_lua_spend(lua, 1);
    int top = lua_gettop(lua);
    lua_pushvalue(lua, top);
    if ((lua_istable(lua, top) || lua_isfunction(lua, top)) && lua_rawget(lua, SEEN) == LUA_TNIL) {
        lua_pushvalue(lua, top);
        lua_pushboolean(lua, true);
        lua_rawset(lua, SEEN);
        lua_pushvalue(lua, top);
        lua_rawseti(lua, WAITING, (lua_Integer)lua_rawlen(lua, WAITING) + 1);
    }
    lua_settop(lua, top - 1);
}

/* Pushes a copy of that table, and meets all that it holds. */
static void copy_and_meet(lua_State *lua, int table)
{
    lua_newtable(lua);
    int copy = lua_gettop(lua);
    for (lua_pushnil(lua); lua_next(lua, table);) {
        lua_pushvalue(lua, -2);
        lua_pushvalue(lua, -2);
        lua_rawset(lua, copy);
        meet(lua);
        lua_pushvalue(lua, -1);
        meet(lua);
    }
}

static void offer_metamethod(lua_State *lua, const char *name, lua_CFunction function)
{
    if (lua_getfield(lua, METATABLE, name) == LUA_TNIL) {
        lua_pushcfunction(lua, function);
        lua_setfield(lua, METATABLE, name);
    }
    lua_pop(lua, 1);
}

static void freeze_table(lua_State *lua)
{
    copy_and_meet(lua, ITEM);
    for (lua_pushnil(lua); lua_next(lua, CONTENT);) {
        lua_copy(lua, -2, -1);
        lua_pushnil(lua);
        lua_rawset(lua, ITEM);
    }
    if (!lua_getmetatable(lua, ITEM))
        lua_newtable(lua);
    copy_and_meet(lua, METATABLE);
    lua_replace(lua, METATABLE);

    lua_createtable(lua, 0, 1);
    if (lua_getfield(lua, METATABLE, "__index") == LUA_TFUNCTION) {
        lua_pushvalue(lua, ITEM);
        lua_pushcclosure(lua, index_for, 2);
    }
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, CONTENT);

    lua_pushvalue(lua, CONTENT);
    lua_rawsetp(lua, METATABLE, &content_key);
    lua_pushvalue(lua, CONTENT);
    lua_setfield(lua, METATABLE, "__index");
    lua_pushcfunction(lua, refuse_write);
    lua_setfield(lua, METATABLE, "__newindex");
    offer_metamethod(lua, "__len", frozen_length);
    offer_metamethod(lua, "__pairs", frozen_pairs);
    if (lua_getfield(lua, METATABLE, "__metatable") == LUA_TNIL)
        lua_pushboolean(lua, false);
    lua_setfield(lua, METATABLE, "__metatable");
    lua_settop(lua, METATABLE);
    lua_setmetatable(lua, ITEM);
}

static int freeze_all(lua_State *lua)
{
    lua_newtable(lua);
    lua_newtable(lua);
    lua_rotate(lua, 1, 2);
    meet(lua);
    lua_pushglobaltable(lua);
    meet(lua);
    lua_pushliteral(lua, "");
    luaL_getmetafield(lua, -1, "__index");
    meet(lua);
    for (lua_Integer next = 1; lua_settop(lua, WAITING), lua_rawgeti(lua, WAITING, next); next++) {
        if (lua_istable(lua, ITEM)) {
            freeze_table(lua);
        } else if (!lua_iscfunction(lua, ITEM)) {
            loka_lua_check_upvalues(lua);
            for (int i = 1; lua_getupvalue(lua, ITEM, i); i++)
                meet(lua);
        }
    }
    return 0;
}

void loka_lua_freeze(lua_State *lua)
{
    lua_pushcfunction(lua, freeze_all);
    lua_pushvalue(lua, -2);
    lua_call(lua, 1, 0);
}

/* The `table` library. Lua's own loops over any range that it is given, with no way to stop it. */
#include "lua/sandbox.h"

static lua_Integer length_of_first(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_Integer length = luaL_len(lua, 1);
    luaL_argcheck(lua, length >= 0 && length < LUA_MAXINTEGER, 1, "impossible length");
    return length;
}

/* From the first argument to the table at `target`. The ranges may overlap. */
static void copy_items(lua_State *lua, lua_Integer from, lua_Integer count, int target,
                       lua_Integer to)
{
    bool goes_backwards = to > from && lua_rawequal(lua, 1, target);
    for (lua_Integer done = 0; done < count; done++) {
        lua_Integer offset = goes_backwards ? count - 1 - done : done;
        loka_lua_spend(lua, 1);
        lua_geti(lua, 1, from + offset);
        lua_seti(lua, target, to + offset);
    }
}

static int insert_item(lua_State *lua)
{
    lua_Integer end = length_of_first(lua) + 1;
    int count = lua_gettop(lua);
    if (count != 2 && count != 3)
        loka_lua_raise(lua, "wrong number of arguments to 'insert'");
    lua_Integer at = count == 3 ? luaL_checkinteger(lua, 2) : end;
    luaL_argcheck(lua, at >= 1 && at <= end, 2, "position out of bounds");
    if (at < end)
        copy_items(lua, at, end - at, 1, at + 1);
    lua_seti(lua, 1, at);
    return 0;
}

static int remove_item(lua_State *lua)
{
    lua_Integer length = length_of_first(lua), at = luaL_optinteger(lua, 2, length);
    luaL_argcheck(lua, at == length || (at >= 1 && at <= length + 1), 2, "position out of bounds");
    lua_geti(lua, 1, at);
    if (at < length)
        copy_items(lua, at + 1, length - at, 1, at);
    lua_pushnil(lua);
    lua_seti(lua, 1, at < length ? length : at);
    return 1;
}

static lua_Integer count_between(lua_State *lua, lua_Integer first, lua_Integer last)
{
    lua_Integer gap = -1;
    if (first <= last && (__builtin_sub_overflow(last, first, &gap) || gap == LUA_MAXINTEGER))
        loka_lua_raise(lua, "that range has too many items");
    return gap + 1;
}

static int move_items(lua_State *lua)
{
    int target = lua_isnoneornil(lua, 5) ? 1 : 5;
    luaL_checktype(lua, 1, LUA_TTABLE);
    luaL_checktype(lua, target, LUA_TTABLE);
    lua_Integer from = luaL_checkinteger(lua, 2), to = luaL_checkinteger(lua, 4);
    lua_Integer count = count_between(lua, from, luaL_checkinteger(lua, 3));
    luaL_argcheck(lua, !count || to <= LUA_MAXINTEGER - count + 1, 4, "destination wrap around");
    copy_items(lua, from, count, target, to);
    lua_pushvalue(lua, target);
    return 1;
}

static int join_items(lua_State *lua)
{
    size_t gap_size;
    const char *gap = luaL_optlstring(lua, 2, "", &gap_size);
    lua_Integer first = luaL_optinteger(lua, 3, 1);
    lua_Integer count = count_between(lua, first, luaL_optinteger(lua, 4, length_of_first(lua)));
    luaL_Buffer joined;
    luaL_buffinit(lua, &joined);
    for (lua_Integer i = 0; i < count; i++) {
        loka_lua_spend(lua, 1);
        luaL_addlstring(&joined, gap, i ? gap_size : 0);
        lua_geti(lua, 1, first + i);
        if (!lua_isstring(lua, -1))
            loka_lua_raise(lua, "'concat' cannot join the %s at index %lld", luaL_typename(lua, -1),
                           first + i);
        luaL_addvalue(&joined);
    }
    luaL_pushresult(&joined);
    return 1;
}

static int unpack_items(lua_State *lua)
{
    lua_Integer first = luaL_optinteger(lua, 2, 1);
    lua_Integer count = count_between(lua, first, luaL_optinteger(lua, 3, length_of_first(lua)));
    if (count >= INT_MAX || !lua_checkstack(lua, (int)count))
        loka_lua_raise(lua, "too many results to unpack");
    for (lua_Integer i = 0; i < count; i++) {
        loka_lua_spend(lua, 1);
        lua_geti(lua, 1, first + i);
    }
    return (int)count;
}

/* Its upvalue is the caller's order, or nil. */
static int is_before(lua_State *lua)
{
    loka_lua_spend(lua, 1);
    if (lua_isnil(lua, lua_upvalueindex(1))) {
        lua_pushboolean(lua, lua_compare(lua, 1, 2, LUA_OPLT));
        return 1;
    }
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, 2, 1);
    return 1;
}

static int sort_items(lua_State *lua)
{
    lua_settop(lua, 2);
    if (lua_isnil(lua, 2) || lua_iscfunction(lua, 2))
        lua_pushcclosure(lua, is_before, 1);
    return loka_lua_call_wrapped(lua);
}

void loka_lua_meter_lists(lua_State *lua)
{
    static const luaL_Reg own[] = { { "insert", insert_item },  { "remove", remove_item },
                                    { "move", move_items },     { "concat", join_items },
                                    { "unpack", unpack_items }, { NULL } };
    luaL_setfuncs(lua, own, 0);
    loka_lua_wrap(lua, "sort", sort_items);
}

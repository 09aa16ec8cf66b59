/* Between Lua's values and Loka's. */
#include "lua/sandbox.h"

#include "base/text.h"
#include "value/check.h"

#include <math.h>
#include <stdlib.h>

/* An empty table is a list, unless its metatable holds `map_key`, as the one under that key in the
 * registry does. */
static const char map_key;
static const char bytes_type[] = "bytes";

static void push_map(lua_State *lua, int room)
{
    lua_createtable(lua, 0, room);
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &map_key);
    lua_setmetatable(lua, -2);
}

static int new_map(lua_State *lua)
{
    push_map(lua, 0);
    return 1;
}

static int new_bytes(lua_State *lua)
{
    size_t size;
    const char *bytes = luaL_checklstring(lua, 1, &size);
    memcpy(lua_newuserdatauv(lua, size, 0), bytes, size);
    luaL_setmetatable(lua, bytes_type);
    return 1;
}

static void hide_metatable(lua_State *lua)
{
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
}

void loka_lua_open_values(lua_State *lua)
{
    static const luaL_Reg functions[] = { { "map", new_map }, { "bytes", new_bytes }, { NULL } };
    luaL_setfuncs(lua, functions, 0);
    lua_pushlightuserdata(lua, NULL);
    lua_setfield(lua, -2, "null");

    luaL_newmetatable(lua, bytes_type);
    hide_metatable(lua);
    lua_pop(lua, 1);
    lua_newtable(lua);
    hide_metatable(lua);
    lua_pushboolean(lua, true);
    lua_rawsetp(lua, -2, &map_key);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &map_key);
}

/* ---- Into Lua ---- */

static void push_item(lua_State *lua, loka_value_t item)
{
    if (item.type == LOKA_VOID)
        lua_pushlightuserdata(lua, NULL);
    else
        loka_lua_push(lua, item);
}

static void push_table(lua_State *lua, loka_value_t value)
{
    loka_spelling_t spelling;
    value = loka_value_spell(value, &spelling);
    luaL_checkstack(lua, 3, NULL);
    loka_lua_spend_bytes(lua, value.count * sizeof(loka_value_t));
    loka_lua_spend(lua, value.count);
    if (value.type == LOKA_LIST)
        lua_createtable(lua, (int)value.count, 0);
    else
        push_map(lua, (int)value.count);
    for (uint32_t i = 0; i < value.count; i++) {
        if (value.type == LOKA_LIST) {
            push_item(lua, value.items[i]);
            lua_rawseti(lua, -2, i + 1);
        } else {
            loka_lua_push(lua, loka_text(value.entries[i].key));
            push_item(lua, value.entries[i].value);
            lua_rawset(lua, -3);
        }
    }
}

void loka_lua_push(lua_State *lua, loka_value_t value)
{
    switch (value.type) {
    case LOKA_VOID:
        lua_pushnil(lua);
        break;
    case LOKA_BOOL:
        lua_pushboolean(lua, value.boolean);
        break;
    case LOKA_INT:
        lua_pushinteger(lua, value.integer);
        break;
    case LOKA_FLOAT:
        lua_pushnumber(lua, value.number);
        break;
    case LOKA_TEXT:
    case LOKA_BYTES:
        loka_lua_spend_bytes(lua, value.count);
        lua_pushlstring(lua, value.text, value.count);
        break;
    default:
        push_table(lua, value);
    }
}

/* ---- Out of Lua ---- */

static void *allocate(lua_State *lua, size_t size)
{
    loka_lua_spend_bytes(lua, size + 16);
    return loka_arena_allocate(loka_run_of(lua)->arena, size);
}

static loka_value_t take_bytes(lua_State *lua, const void *bytes, size_t size)
{
    char *copy = memcpy(allocate(lua, size + 1), bytes, size);
    copy[size] = 0;
    return loka_bytes(copy, size);
}

static loka_value_t take(lua_State *lua, int index, const char *what, int depth);

static int by_key(const void *a, const void *b)
{
    return strcmp(((const loka_entry_t *)a)->key, ((const loka_entry_t *)b)->key);
}

/* In order of key, since Lua's own order differs from one process to the next. */
static loka_value_t take_map(lua_State *lua, int table, size_t count, const char *what, int depth)
{
    loka_entry_t *entries = allocate(lua, count * sizeof *entries), *entry = entries;
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        loka_value_t key = lua_type(lua, -2) == LUA_TSTRING ? take(lua, -2, what, 0) : loka_void();
        if (key.type != LOKA_TEXT)
            loka_lua_raise(lua, "%s: a table's keys must be all text, or 1, 2, 3... with no gap",
                           what);
        *entry++ = (loka_entry_t){ key.text, take(lua, -1, what, depth) };
    }
    loka_lua_spend(lua, (int64_t)count * 20);
    qsort(entries, count, sizeof *entries, by_key);
    return loka_map(entries, count);
}

static bool is_marked_as_map(lua_State *lua, int index)
{
    if (!lua_getmetatable(lua, index))
        return false;
    bool is_marked = lua_rawgetp(lua, -1, &map_key) != LUA_TNIL;
    lua_pop(lua, 2);
    return is_marked;
}

static loka_value_t take_table(lua_State *lua, int index, const char *what, int depth)
{
    if (depth > LOKA_DEPTH_MAX)
        loka_lua_raise(lua, "%s: a table holds itself, or is nested more than %d deep", what,
                       LOKA_DEPTH_MAX);
    luaL_checkstack(lua, 5, NULL);
    lua_pushvalue(lua, index);
    int table = lua_gettop(lua);
    bool is_marked = is_marked_as_map(lua, table), is_list = true;
    loka_lua_thaw(lua, table);
    size_t count = 0, length = lua_rawlen(lua, table);
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1), count++)
        is_list &= lua_isinteger(lua, -2) && (size_t)lua_tointeger(lua, -2) - 1 < length;
    loka_lua_spend(lua, (int64_t)count + 1);

    loka_value_t value;
    if (is_list && count == length && (count || !is_marked)) {
        loka_value_t *items = allocate(lua, count * sizeof *items);
        for (size_t i = 0; i < count; i++, lua_pop(lua, 1)) {
            lua_rawgeti(lua, table, (lua_Integer)i + 1);
            items[i] = take(lua, -1, what, depth);
        }
        value = loka_list(items, count);
    } else {
        value = take_map(lua, table, count, what, depth);
    }
    lua_pop(lua, 1);
    return value;
}

static loka_value_t take(lua_State *lua, int index, const char *what, int depth)
{
    switch (lua_type(lua, index)) {
    case LUA_TNONE:
    case LUA_TNIL:
    case LUA_TLIGHTUSERDATA:
        return loka_void();
    case LUA_TBOOLEAN:
        return loka_bool(lua_toboolean(lua, index));
    case LUA_TNUMBER:
        if (lua_isinteger(lua, index))
            return loka_int(lua_tointeger(lua, index));
        if (!isfinite(lua_tonumber(lua, index)))
            loka_lua_raise(lua, "%s: a number must be finite", what);
        return loka_float(lua_tonumber(lua, index));
    case LUA_TSTRING: {
        loka_slice_t string;
        string.data = lua_tolstring(lua, index, &string.size);
        loka_value_t value = take_bytes(lua, string.data, string.size);
        value.type = loka_text_is_valid(string) ? LOKA_TEXT : LOKA_BYTES;
        return value;
    }
    case LUA_TTABLE:
        return take_table(lua, index, what, depth + 1);
    default:
        if (!luaL_testudata(lua, index, bytes_type))
            loka_lua_raise(lua, "%s: %s cannot be stored or sent", what,
                           lua_isfunction(lua, index) ? "a function" : "`self`");
        return take_bytes(lua, lua_touserdata(lua, index), lua_rawlen(lua, index));
    }
}

loka_value_t loka_lua_value(lua_State *lua, int index, const char *what)
{
    return take(lua, index, what, 0);
}

loka_value_t loka_lua_values(lua_State *lua, int first, const char *what)
{
    int count = lua_gettop(lua) - first + 1;
    if (count <= 0)
        return loka_list(NULL, 0);
    loka_value_t *items = allocate(lua, (size_t)count * sizeof *items);
    for (int i = 0; i < count; i++)
        items[i] = take(lua, first + i, what, 1);
    return loka_list(items, (size_t)count);
}

/* ---- Arguments and options ---- */

const char *loka_lua_text(lua_State *lua, int index)
{
    size_t size;
    const char *text = luaL_checklstring(lua, index, &size);
    luaL_argcheck(lua, !memchr(text, 0, size), index, "text cannot hold a NUL");
    return text;
}

int loka_lua_choose(lua_State *lua, const char *word, const char *const *known, const char *what)
{
    for (int i = 0; known[i]; i++)
        if (!strcmp(known[i], word))
            return i;
    loka_arena_t *arena = loka_run_of(lua)->arena;
    loka_lua_spend(lua, 1000);
    const char *list = known[0];
    while (*++known)
        list = loka_arena_format(arena, "%s%s%s", list, known[1] ? ", " : " or ", *known);
    loka_lua_raise(lua, "%s takes %s, not '%.60s'", what, list, word);
}

void loka_lua_check_keys(lua_State *lua, int index, const char *const *known, const char *what)
{
    index = lua_absindex(lua, index);
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 2))
        loka_lua_choose(lua, luaL_tolstring(lua, -2, NULL), known, what);
}

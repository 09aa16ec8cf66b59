/* `self`: one object for the whole state, which stands for the entity whose turn it is. */
#include "lua/binding.h"

#include "base/text.h"
#include "entity/state.h"
#include "value/check.h"

#include <math.h>

static const int64_t exact_max = INT64_C(1) << 53;

static loka_value_t read_attribute(lua_State *lua, size_t attribute)
{
    return loka_attribute_read(&loka_script_of(lua)->component.attributes[attribute],
                               loka_self(loka_run_of(lua)->turn));
}

static void write_attribute(lua_State *lua, size_t attribute, loka_value_t value)
{
    loka_attribute_write(&loka_script_of(lua)->component.attributes[attribute],
                         loka_self(loka_run_of(lua)->turn), value);
}

loka_value_t loka_lua_admit(lua_State *lua, size_t attribute, int index)
{
    const loka_script_t *script = loka_script_of(lua);
    const loka_field_t *field = &script->fields[attribute];
    loka_value_t value = loka_lua_value(lua, index, field->label);
    if (field->type == LOKA_FLOAT && value.type == LOKA_INT) {
        if (field->is_number && (value.integer > exact_max || value.integer < -exact_max))
            loka_lua_raise(lua, "%s would lose digits of this number; give it type = \"int\"",
                           field->label);
        return loka_float((double)value.integer);
    }
    if (value.type == field->type && value.type <= LOKA_FLOAT)
        return value;
    if (field->type == LOKA_BYTES && value.type == LOKA_TEXT)
        value.type = LOKA_BYTES;
    if ((value.type == LOKA_LIST || value.type == LOKA_MAP) && !value.count &&
        (field->type == LOKA_LIST || field->type == LOKA_MAP))
        value.type = field->type;

    loka_attribute_t declared = script->component.attributes[attribute];
    declared.type = field->type;
    loka_error_t error;
    if (loka_attribute_admit(loka_run_of(lua)->arena, script->component.name, &declared, &value,
                             &error) != LOKA_OK)
        loka_lua_raise(lua, "%s", error.message);
    return value;
}

/* ---- Tables. Lua gets one for each attribute that it reads, and may change it in place. ---- */

static bool is_string(loka_value_t value)
{
    return value.type == LOKA_TEXT || value.type == LOKA_BYTES;
}

/* Whether Lua would see no difference. Unlike loka_value_equal, it takes linear time. */
static bool is_same(loka_value_t a, loka_value_t b)
{
    loka_spelling_t spellings[2];
    a = loka_value_spell(a, &spellings[0]);
    b = loka_value_spell(b, &spellings[1]);
    if (is_string(a) && is_string(b))
        return loka_slice_equal((loka_slice_t){ a.bytes, a.count },
                                (loka_slice_t){ b.bytes, b.count });
    if (a.type != b.type || a.type < LOKA_LIST)
        return a.type == b.type && loka_value_equal(a, b);
    bool is_alike = a.count == b.count;
    for (size_t i = 0; is_alike && i < a.count; i++)
        is_alike = a.type == LOKA_LIST ? is_same(a.items[i], b.items[i])
                                       : !strcmp(a.entries[i].key, b.entries[i].key) &&
                                             is_same(a.entries[i].value, b.entries[i].value);
    return is_alike;
}

static void push_lent(lua_State *lua, size_t attribute)
{
    lua_rawgeti(lua, LUA_REGISTRYINDEX, loka_run_of(lua)->lent_tables);
    lua_rawgeti(lua, -1, (lua_Integer)attribute + 1);
    lua_remove(lua, -2);
}

/* The table on top of the stack is that attribute from now on. */
static void lend(lua_State *lua, size_t attribute)
{
    loka_run_t *run = loka_run_of(lua);
    if (!run->lent_tables) {
        lua_newtable(lua);
        run->lent_tables = luaL_ref(lua, LUA_REGISTRYINDEX);
    }
    lua_rawgeti(lua, LUA_REGISTRYINDEX, run->lent_tables);
    lua_pushvalue(lua, -2);
    lua_rawseti(lua, -2, (lua_Integer)attribute + 1);
    lua_pop(lua, 1);
    run->lent |= UINT64_C(1) << attribute;
}

void loka_lua_store_tables(lua_State *lua)
{
    for (uint64_t rest = loka_run_of(lua)->lent; rest; rest &= rest - 1) {
        size_t attribute = (size_t)__builtin_ctzll(rest);
        push_lent(lua, attribute);
        loka_value_t value = loka_lua_admit(lua, attribute, -1);
        lua_pop(lua, 1);
        if (!is_same(value, read_attribute(lua, attribute)))
            write_attribute(lua, attribute, value);
    }
}

/* Pops a table, whose content replaces that of the one below it. */
static void refill(lua_State *lua)
{
    int fresh = lua_gettop(lua), old = fresh - 1;
    for (lua_pushnil(lua); lua_next(lua, old);) {
        lua_copy(lua, -2, -1);
        lua_pushnil(lua);
        lua_rawset(lua, old);
    }
    for (lua_pushnil(lua); lua_next(lua, fresh);) {
        lua_pushvalue(lua, -2);
        lua_insert(lua, -2);
        lua_rawset(lua, old);
    }
    lua_pop(lua, 1);
}

void loka_lua_refresh_tables(lua_State *lua)
{
    loka_run_t *run = loka_run_of(lua);
    for (uint64_t rest = run->lent; rest; rest &= rest - 1) {
        size_t attribute = (size_t)__builtin_ctzll(rest);
        loka_value_t value = read_attribute(lua, attribute);
        push_lent(lua, attribute);
        if (value.type < LOKA_VEC3) {
            run->lent &= ~(UINT64_C(1) << attribute);
        } else if (!is_same(value, loka_lua_admit(lua, attribute, -1))) {
            loka_lua_push(lua, value);
            refill(lua);
        }
        lua_pop(lua, 1);
    }
}

/* ---- The metamethods. Their upvalue maps each name to an attribute's index, or a function. ----
 */

static _Noreturn void refuse_name(lua_State *lua, bool may_be_function)
{
    loka_suggestion_t suggestion = { luaL_tolstring(lua, 2, NULL) };
    for (lua_pushnil(lua); lua_next(lua, lua_upvalueindex(1)); lua_pop(lua, 1))
        if (strlen(suggestion.wanted) <= LOKA_NAME_MAX &&
            (may_be_function || lua_isinteger(lua, -1)))
            loka_suggestion_offer(&suggestion, lua_tostring(lua, -2));
    loka_lua_raise(lua, "%s has no attribute '%.60s'%s", loka_script_of(lua)->component.name,
                   suggestion.wanted,
                   suggestion.best ? loka_suggestion_hint(&suggestion)
                                   : "; declare it in `attributes`");
}

/* The attribute that the key names. Otherwise -1, with whatever else it names on the stack. */
static inline int find_attribute(lua_State *lua)
{
    const loka_script_t *script = loka_script_of(lua);
    const loka_field_t *field = loka_map_get(&script->by_key, (uintptr_t)lua_topointer(lua, 2));
    if (field)
        return (int)(field - script->fields);
    lua_pushvalue(lua, 2);
    return lua_rawget(lua, lua_upvalueindex(1)) == LUA_TNUMBER ? (int)lua_tointeger(lua, -1) : -1;
}

static int get(lua_State *lua)
{
    int attribute = find_attribute(lua);
    if (attribute < 0 && lua_isnil(lua, -1))
        refuse_name(lua, true);
    if (attribute < 0)
        return 1;
    const loka_script_t *script = loka_script_of(lua);
    if (script->sandbox.run->lent >> attribute & 1) {
        push_lent(lua, attribute);
        return 1;
    }
    loka_value_t value = read_attribute(lua, attribute);
    if (script->fields[attribute].is_number && fabs(value.number) <= (double)exact_max &&
        value.number == (double)(int64_t)value.number)
        value = loka_int((int64_t)value.number);
    loka_lua_push(lua, value);
    if (value.type >= LOKA_VEC3)
        lend(lua, attribute);
    return 1;
}

static int set(lua_State *lua)
{
    int attribute = find_attribute(lua);
    if (attribute < 0)
        refuse_name(lua, false);
    loka_value_t value = loka_lua_admit(lua, attribute, 3);
    if (value.type < LOKA_LIST || !is_same(value, read_attribute(lua, attribute)))
        write_attribute(lua, attribute, value);
    loka_run_of(lua)->lent &= ~(UINT64_C(1) << attribute);
    if (value.type >= LOKA_VEC3 && !loka_lua_is_frozen(lua, 3)) {
        lua_pushvalue(lua, 3);
        lend(lua, attribute);
    }
    return 0;
}

/* Attributes come before Loka's functions, and those before the component's own methods. */
static void push_names(lua_State *lua, loka_script_t *script)
{
    const loka_component_t *component = &script->component;
    lua_newtable(lua);
    for (size_t i = 0; i < LOKA_METHODS_MAX && component->methods[i].name; i++) {
        const loka_routine_t *routine = component->methods[i].data;
        lua_rawgeti(lua, LUA_REGISTRYINDEX, routine->function);
        lua_setfield(lua, -2, component->methods[i].name);
    }
    luaL_setfuncs(lua, loka_lua_verbs, 0);
    for (size_t i = 0; i < LOKA_ATTRIBUTES_MAX && component->attributes[i].name; i++) {
        lua_pushstring(lua, component->attributes[i].name);
        loka_map_put(&script->by_key, (uintptr_t)lua_topointer(lua, -1), &script->fields[i]);
        lua_pushinteger(lua, (lua_Integer)i);
        lua_rawset(lua, -3);
    }
}

void loka_lua_make_self(lua_State *lua)
{
    static const luaL_Reg metamethods[] = { { "__index", get }, { "__newindex", set }, { NULL } };
    loka_script_t *script = loka_script_of(lua);
    lua_newuserdatauv(lua, 0, 0);
    luaL_newmetatable(lua, "self");
    push_names(lua, script);
    luaL_setfuncs(lua, metamethods, 1);
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    lua_setmetatable(lua, -2);
    script->self = luaL_ref(lua, LUA_REGISTRYINDEX);
}

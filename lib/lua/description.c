/* From the table that a file returns to a loka_component_t. */
#include "lua/binding.h"

#include "base/memory.h"
#include "entity/state.h"
#include "value/check.h"

#include <ctype.h>

enum { INITIAL_MAX = 256 << 10 };

/* One entry of a section. Its value is on top of the stack, and its reader may leave more there. */
typedef struct {
    loka_script_t *script;
    const char *name;
    size_t index;
    int table; /* Its place on the stack. */
} entry_t;

static const char *keep(lua_State *lua, const char *text, size_t size)
{
    loka_lua_spend_bytes(lua, size);
    return loka_arena_copy(&loka_script_of(lua)->arena, text, size);
}

/* A table remembers no lines. So errors from now on blame the first `key =` from `from` on. */
static const char *blame(lua_State *lua, const char *from, const char *key)
{
    const char *source = loka_script_of(lua)->source.data, *at = from;
    for (; *key && (at = strstr(at, key)); at++) {
        loka_lua_spend(lua, 1);
        const char *after = at + strlen(key);
        after += strspn(after, " \t\"']");
        bool starts_word = at == source || (!isalnum((uint8_t)at[-1]) && !strchr("_.", at[-1]));
        if (starts_word && after[0] == '=' && after[1] != '=')
            break;
    }
    at = at ? at : from;
    int *line = &loka_run_of(lua)->line;
    for (*line = 1; (source = memchr(source, '\n', (size_t)(at - source))); source++)
        ++*line;
    return at;
}

/* Pushes the option. False when it is left out. */
static bool push_option(lua_State *lua, int table, const char *key, int type)
{
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    lua_pushstring(lua, key);
    if (lua_rawget(lua, table) != LUA_TNIL && type != LUA_TNONE && lua_type(lua, -1) != type)
        loka_lua_raise(lua, "`%s` must be a %s, not a %s", key, lua_typename(lua, type),
                       luaL_typename(lua, -1));
    return !lua_isnil(lua, -1);
}

static bool flag_option(lua_State *lua, int table, const char *key)
{
    return push_option(lua, table, key, LUA_TBOOLEAN) && lua_toboolean(lua, -1);
}

static const char *text_option(lua_State *lua, int table, const char *key)
{
    if (!push_option(lua, table, key, LUA_TSTRING))
        return NULL;
    loka_value_t value = loka_lua_value(lua, -1, key);
    if (value.type != LOKA_TEXT)
        loka_lua_raise(lua, "`%s` must be UTF-8 with no NUL", key);
    return value.text;
}

static loka_type_t type_named(lua_State *lua, const char *name)
{
    const char *names[LOKA_ANY + 2] = { 0 };
    for (int type = 0; type <= LOKA_ANY; type++)
        names[type] = loka_type_name(type);
    return loka_lua_choose(lua, name, names, "a type");
}

/* ---- Attributes ---- */

static bool is_declaration(lua_State *lua, int index)
{
    static const char *const marks[] = { "initial", "type", "shared", "live" };
    for (size_t i = 0; lua_istable(lua, index) && i < LOKA_COUNT(marks); i++)
        if (push_option(lua, index, marks[i], LUA_TNONE))
            return true;
    return false;
}

/* Pushes the initial value, and returns the type's name, if it is given. */
static const char *read_attribute_options(lua_State *lua, int table, loka_attribute_t *attribute)
{
    static const char *const keys[] = { "initial", "type",    "shared",  "live",
                                        "setter",  "choices", "meaning", NULL };
    static const char *const meanings[] = { "position", "rotation", "scale", "parent",
                                            "size",     "holder",   NULL };
    loka_lua_check_keys(lua, table, keys, "an attribute's declaration");
    attribute->shared = flag_option(lua, table, "shared");
    attribute->live = flag_option(lua, table, "live");
    attribute->setter = text_option(lua, table, "setter");
    attribute->choices = text_option(lua, table, "choices");
    const char *meaning = text_option(lua, table, "meaning");
    if (meaning)
        attribute->meaning =
            LOKA_IS_POSITION + loka_lua_choose(lua, meaning, meanings, "`meaning`");
    const char *type = text_option(lua, table, "type");
    push_option(lua, table, "initial", LUA_TNONE);
    return type;
}

static loka_value_t zero_of(loka_type_t type)
{
    static const loka_pose_t origin = { .rotation = { .w = 1 } };
    const void *content = type == LOKA_QUAT ? (const void *)&origin.rotation : &origin;
    if (type == LOKA_ANY)
        return loka_void();
    return (loka_value_t){ type, .bytes = type >= LOKA_TEXT ? content : NULL };
}

static void read_attribute(lua_State *lua, entry_t entry)
{
    static const size_t sizes[LOKA_ANY + 1] = {
        [LOKA_BOOL] = sizeof(bool),        [LOKA_INT] = sizeof(int64_t),
        [LOKA_FLOAT] = sizeof(double),     [LOKA_TEXT] = sizeof(char *),
        [LOKA_VEC3] = sizeof(loka_vec3_t), [LOKA_QUAT] = sizeof(loka_quat_t),
        [LOKA_POSE] = sizeof(loka_pose_t), [LOKA_ANY] = sizeof(loka_value_t),
    };
    loka_component_t *component = &entry.script->component;
    loka_attribute_t *attribute = &component->attributes[entry.index];
    loka_field_t *field = &entry.script->fields[entry.index];
    *attribute = (loka_attribute_t){ entry.name, component->size };
    field->label = loka_arena_format(&entry.script->arena, "%s.%s", component->name, entry.name);

    const char *type = NULL;
    if (is_declaration(lua, entry.table))
        type = read_attribute_options(lua, entry.table, attribute);
    else
        lua_settop(lua, entry.table);
    field->is_number = !type && lua_isinteger(lua, -1);
    field->type = type                               ? type_named(lua, type)
                  : lua_isboolean(lua, -1)           ? LOKA_BOOL
                  : lua_type(lua, -1) == LUA_TNUMBER ? LOKA_FLOAT
                  : lua_isstring(lua, -1)            ? LOKA_TEXT
                                                     : LOKA_ANY;
    attribute->type = sizes[field->type] ? field->type : LOKA_ANY;
    attribute->size = sizes[attribute->type];
    component->size += (attribute->size + 7) & ~(size_t)7;
    loka_value_t initial =
        lua_isnil(lua, -1) ? zero_of(field->type) : loka_lua_admit(lua, entry.index, -1);
    if (loka_value_footprint(initial) > INITIAL_MAX)
        loka_lua_raise(lua,
                       "each entity gets a copy of a first value, so it can take %d KB at most",
                       INITIAL_MAX >> 10);
    loka_attribute_write(attribute, (void *)component->initial, initial);
}

/* ---- Handlers ---- */

/* For the function on top of the stack. */
static loka_routine_t *new_routine(lua_State *lua, const char *name)
{
    if (!lua_isfunction(lua, -1) || lua_iscfunction(lua, -1))
        loka_lua_raise(lua, "'%s' must be a function, or a table with one as `run`", name);
    lua_Debug facts;
    lua_pushvalue(lua, -1);
    lua_getinfo(lua, ">S", &facts);
    lua_pushvalue(lua, -1);
    loka_script_t *script = loka_script_of(lua);
    loka_routine_t *routine = LOKA_ARENA_NEW(&script->arena, loka_routine_t, 1);
    *routine = (loka_routine_t){ script, luaL_ref(lua, LUA_REGISTRYINDEX), facts.linedefined };
    return routine;
}

/* The entry is a function, or a table of `run` and other keys. Pushes the function. */
static loka_routine_t *read_routine(lua_State *lua, entry_t entry, const char *const *keys)
{
    if (lua_istable(lua, entry.table)) {
        loka_lua_check_keys(lua, entry.table, keys, lua_pushfstring(lua, "'%s'", entry.name));
        push_option(lua, entry.table, "run", LUA_TFUNCTION);
    }
    return new_routine(lua, entry.name);
}

/* Each is "TYPE NAME", with a ? after it when it may be left out. */
static void read_parameters(lua_State *lua, loka_method_t *method)
{
    loka_value_t list = loka_lua_value(lua, -1, "`arguments`");
    bool is_sound = list.type == LOKA_LIST && list.count <= LOKA_ARGUMENTS_MAX;
    for (size_t i = 0; is_sound && i < list.count; i++) {
        const char *text = loka_value_text(list.items[i], ""), *name = strchr(text, ' ');
        is_sound = name && name[1];
        if (is_sound)
            method->arguments[i] =
                (loka_parameter_t){ keep(lua, name + 1, strcspn(name + 1, "?")),
                                    type_named(lua, keep(lua, text, (size_t)(name - text))),
                                    strchr(name, '?') };
    }
    if (!is_sound)
        loka_lua_raise(lua,
                       "`arguments` lists at most %d, such as { \"int count\", \"text note?\" }",
                       LOKA_ARGUMENTS_MAX);
}

static loka_method_t read_handler(lua_State *lua, entry_t entry, loka_handler_t *handler)
{
    static const char *const keys[] = { "run", "role", "arguments", "variadic", NULL };
    static const char *const roles[] = { "visitor", "holder", "builder", "admin", "private", NULL };
    loka_method_t method = { entry.name, handler, .data = read_routine(lua, entry, keys) };
    int function = lua_gettop(lua);
    if (lua_istable(lua, entry.table)) {
        const char *role = text_option(lua, entry.table, "role");
        if (role)
            method.role = LOKA_VISITOR + loka_lua_choose(lua, role, roles, "`role`");
        method.variadic = flag_option(lua, entry.table, "variadic");
        if (push_option(lua, entry.table, "arguments", LUA_TTABLE)) {
            read_parameters(lua, &method);
            return method;
        }
    }
    /* It takes anything, as a Lua function does. The names are for `loka describe`. */
    method.variadic = true;
    lua_pushvalue(lua, function);
    const char *name;
    for (int i = 0; i < LOKA_ARGUMENTS_MAX && (name = lua_getlocal(lua, NULL, i + 2)); i++)
        method.arguments[i] = (loka_parameter_t){ keep(lua, name, strlen(name)), LOKA_ANY, true };
    return method;
}

static void read_method(lua_State *lua, entry_t entry)
{
    entry.script->component.methods[entry.index] = read_handler(lua, entry, loka_lua_on_call);
}

static void read_filter(lua_State *lua, entry_t entry)
{
    entry.script->component.filters[entry.index] = read_handler(lua, entry, loka_lua_on_filter);
}

static void read_job(lua_State *lua, entry_t entry)
{
    static const char *const keys[] = { "run", "on_result", "on_progress", NULL };
    loka_job_type_t *job = &entry.script->component.jobs[entry.index];
    *job =
        (loka_job_type_t){ entry.name, loka_lua_run_job, .data = read_routine(lua, entry, keys) };
    if (!lua_istable(lua, entry.table) || !(job->then = text_option(lua, entry.table, "on_result")))
        loka_lua_raise(lua, "the job '%s' needs `run`, and a method's name as `on_result`",
                       entry.name);
    job->progress = text_option(lua, entry.table, "on_progress");
}

/* ---- Events ---- */

/* `type` is a type's name, or a shape such as "Track{x:float}". */
static loka_event_type_t read_event_type(lua_State *lua, entry_t entry)
{
    loka_event_type_t event = { entry.name, LOKA_ANY };
    const char *type = lua_isstring(lua, entry.table) ? lua_tostring(lua, entry.table) : NULL;
    if (lua_istable(lua, entry.table)) {
        type = text_option(lua, entry.table, "type");
        event.by_attribute = flag_option(lua, entry.table, "by_attribute");
    }
    if (type && strchr(type, '{')) {
        event.type = LOKA_MAP;
        luaL_gsub(lua, type, " ", "");
        event.shape = keep(lua, lua_tostring(lua, -1), lua_rawlen(lua, -1));
    } else if (type) {
        event.type = type_named(lua, type);
    }
    return event;
}

static void read_product(lua_State *lua, entry_t entry)
{
    static const char *const keys[] = { "type", "by_attribute", NULL };
    if (lua_istable(lua, entry.table))
        loka_lua_check_keys(lua, entry.table, keys, "an event");
    else if (!lua_isstring(lua, entry.table))
        loka_lua_raise(lua, "an event is declared with its type, as in %s = \"int\"", entry.name);
    entry.script->component.produces[entry.index] = read_event_type(lua, entry);
}

static void read_consumer(lua_State *lua, entry_t entry)
{
    static const char *const keys[] = { "run", "type", "by_attribute", NULL };
    const loka_routine_t *routine = read_routine(lua, entry, keys);
    loka_event_type_t event = read_event_type(lua, entry);
    entry.script->component.consumes[entry.index] =
        (loka_consumer_t){ event.name,  loka_lua_on_event, event.type,
                           event.shape, routine,           event.by_attribute };
}

/* Declares the events that the source spells out, so that `loka describe` can list them. */
static void find_emitted(lua_State *lua, loka_script_t *script)
{
    static const char call[] = ":emit(";
    loka_event_type_t *events = script->component.produces;
    for (const char *at = script->source.data; (at = strstr(at, call));) {
        at += strlen(call);
        size_t size = *at == '"' || *at == '\'' ? strcspn(at + 1, "\"'\\\n") : 0, i = 0;
        if (!size || at[size + 1] != *at || !strchr(",)", at[size + 2]))
            continue;
        const char *name = keep(lua, at + 1, size);
        while (i < LOKA_EVENTS_MAX && events[i].name && strcmp(events[i].name, name) != 0)
            i++;
        if (i < LOKA_EVENTS_MAX && !events[i].name && loka_name_check(name, NULL) == LOKA_OK)
            events[i] = (loka_event_type_t){ name, LOKA_ANY };
    }
}

/* ---- The whole ---- */

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* In order of name, so that every process makes the same component. */
static void read_section(lua_State *lua, const char *section, size_t most,
                         void (*read)(lua_State *lua, entry_t entry))
{
    loka_script_t *script = loka_script_of(lua);
    int top = lua_gettop(lua);
    const char *start = blame(lua, script->source.data, section), *names[LOKA_METHODS_MAX];
    size_t count = 0;
    if (push_option(lua, top, section, LUA_TTABLE)) {
        for (lua_pushnil(lua); lua_next(lua, top + 1); lua_pop(lua, 1)) {
            if (count == most || lua_type(lua, -2) != LUA_TSTRING)
                loka_lua_raise(lua, "`%s` takes at most %zu entries, each as NAME = ...", section,
                               most);
            names[count++] = keep(lua, lua_tostring(lua, -2), lua_rawlen(lua, -2));
        }
    }
    qsort((void *)names, count, sizeof *names, by_name);
    for (size_t i = 0; i < count; i++, lua_settop(lua, top + 1)) {
        blame(lua, start, names[i]);
        push_option(lua, top + 1, names[i], LUA_TNONE);
        read(lua, (entry_t){ script, names[i], i, top + 2 });
    }
    lua_settop(lua, top);
}

static loka_routine_t *read_hook(lua_State *lua, int table, const char *name)
{
    blame(lua, loka_script_of(lua)->source.data, name);
    return push_option(lua, table, name, LUA_TFUNCTION) ? new_routine(lua, name) : NULL;
}

static void read_settings(lua_State *lua, int table, loka_script_t *script)
{
    loka_component_t *component = &script->component;
    script->attached = read_hook(lua, table, "attached");
    script->detached = read_hook(lua, table, "detached");
    component->attached = script->attached ? loka_lua_on_attached : NULL;
    component->detached = script->detached ? loka_lua_on_detached : NULL;
    blame(lua, script->source.data, "summary");
    component->summary = text_option(lua, table, "summary");
    blame(lua, script->source.data, "senses");
    component->senses = flag_option(lua, table, "senses");
    blame(lua, script->source.data, "precedence");
    if (!push_option(lua, table, "precedence", LUA_TNUMBER))
        return;
    component->precedence = (int)lua_tointeger(lua, -1);
    if (component->precedence != lua_tonumber(lua, -1))
        loka_lua_raise(lua, "`precedence` must be a whole number of 32 bits");
}

void loka_lua_describe(lua_State *lua)
{
    static const char *const keys[] = { "summary",  "precedence", "senses",   "attributes",
                                        "methods",  "filters",    "produces", "consumes",
                                        "attached", "detached",   "jobs",     NULL };
    loka_script_t *script = loka_script_of(lua);
    int table = lua_gettop(lua);
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 2)) {
        const char *key = luaL_tolstring(lua, -2, NULL);
        blame(lua, script->source.data, key);
        loka_lua_choose(lua, key, keys, "a component");
    }
    size_t room = LOKA_ATTRIBUTES_MAX * sizeof(loka_pose_t);
    script->component.initial = memset(loka_arena_allocate(&script->arena, room), 0, room);
    read_section(lua, "attributes", LOKA_ATTRIBUTES_MAX, read_attribute);
    read_section(lua, "methods", LOKA_METHODS_MAX, read_method);
    read_section(lua, "filters", LOKA_FILTERS_MAX, read_filter);
    read_section(lua, "produces", LOKA_EVENTS_MAX, read_product);
    read_section(lua, "consumes", LOKA_EVENTS_MAX, read_consumer);
    read_section(lua, "jobs", LOKA_JOBS_MAX, read_job);
    read_settings(lua, table, script);
    find_emitted(lua, script);
    lua_settop(lua, table);
}

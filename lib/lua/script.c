/* From a file's bytes to a component. */
#include "lua/binding.h"

#include "base/memory.h"
#include "base/status.h"
#include "base/text.h"

void loka_lua_evaluate(lua_State *lua, const loka_script_t *script)
{
    loka_lua_open_library(lua);
    lua_newtable(lua);
    loka_lua_open_values(lua);
    luaL_setfuncs(lua, loka_lua_verbs, 0);
    lua_setglobal(lua, "loka");

    const char *chunk = lua_pushfstring(lua, "=%s", script->sandbox.file);
    if (luaL_loadbufferx(lua, script->source.data, script->source.size, chunk, "t") != LUA_OK) {
        /* Lua shows such a character as its first byte, and it may be invisible. */
        bool is_foreign = strstr(lua_tostring(lua, -1), "near '<\\");
        lua_pushstring(lua, is_foreign ? "; outside strings and comments Lua takes only ASCII, so "
                                         "no curly quote or no-break space"
                                       : "");
        lua_concat(lua, 2);
        lua_error(lua);
    }
    lua_call(lua, 0, 1);
    if (!lua_istable(lua, -1))
        loka_lua_raise(lua, "the file must end with `return { ... }`, the component's description");
}

static int load(lua_State *lua)
{
    loka_lua_evaluate(lua, loka_script_of(lua));
    loka_lua_describe(lua);
    loka_lua_make_self(lua);
    loka_lua_freeze(lua);
    return 0;
}

static loka_status_t take_source(loka_script_t *script, const char *file, loka_slice_t source,
                                 loka_error_t *error)
{
    if (source.size > LOKA_SCRIPT_MAX)
        return loka_error_set(error, LOKA_TOO_LARGE, "%s:1: a Lua file can take %d MB at most",
                              file, LOKA_SCRIPT_MAX >> 20);
    char *text = loka_arena_copy(&script->arena, source.data, source.size);
    const char *end = text + source.size;
    if (text[0] == LUA_SIGNATURE[0])
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "%s:1: this is compiled Lua, and a component must be source", file);
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
        text += strlen(byte_order_mark);
    if (!strncmp(text, "#!", 2))
        text[0] = text[1] = '-';
    script->source = (loka_slice_t){ text, (size_t)(end - text) };

    for (size_t line = 1; text < end; line++) {
        const char *line_end = memchr(text, '\n', (size_t)(end - text));
        size_t size = (size_t)((line_end ? line_end : end) - text);
        if (!loka_text_is_valid((loka_slice_t){ text, size }))
            return loka_error_set(error, LOKA_BAD_ARGUMENT,
                                  "%s:%zu: this is not UTF-8; save the file in that encoding", file,
                                  line);
        text += size + 1;
    }
    return LOKA_OK;
}

loka_status_t loka_script_load(const char *name, loka_slice_t source, loka_script_t **out,
                               loka_error_t *error)
{
    loka_script_t *script = LOKA_NEW(loka_script_t);
    script->component.name = loka_arena_format(&script->arena, "%s", name);
    /* Lua's own messages hold no more of a name than this. */
    const char *file = loka_arena_format(&script->arena, "%.*s.lua", LUA_IDSIZE - 5, name);
    loka_status_t status = take_source(script, file, source, error);
    if (status == LOKA_OK) {
        loka_sandbox_open(&script->sandbox, file);
        loka_allowance_t allowance = loka_turn_allowance;
        loka_run_t run = { &allowance, &script->arena, .line = 1 };
        if (!loka_sandbox_run(&script->sandbox, &run, load, error))
            status = LOKA_FAILED;
    }
    if (status != LOKA_OK)
        loka_script_destroy(&script);
    *out = script;
    return status;
}

const loka_component_t *loka_script_component(const loka_script_t *script)
{
    return &script->component;
}

void loka_script_destroy(loka_script_t **script)
{
    if (!*script)
        return;
    loka_sandbox_close(&(*script)->sandbox);
    loka_map_free(&(*script)->by_key);
    loka_arena_free(&(*script)->arena);
    free(*script);
    *script = NULL;
}

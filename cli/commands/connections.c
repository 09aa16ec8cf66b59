/* The commands that connect modules, hand them events, and save what has been built. */
#include "commands/commands.h"
#include "value/check.h"
#include "world/files.h"
#include "world/save.h"

static loka_status_t read_map(run_t *run, loka_value_t *map)
{
    *map = loka_map(NULL, 0);
    LOKA_EACH (option, run->options) {
        if (strcmp(option->key, "map") != 0)
            continue;
        const char *text = option->value.text, *equals = strchr(text, '=');
        if (!equals || equals == text || !equals[1])
            return run_misused(run, "--map takes OUT=IN, such as Pressed=Open, not '%s'", text);
        const char *out = loka_arena_copy(&run->arena, text, (size_t)(equals - text));
        if (loka_value_get(*map, out).type != LOKA_VOID)
            return run_misused(run, "--map renames '%s' twice", out);
        *map = loka_value_with(&run->arena, *map, out, loka_text(equals + 1));
    }
    return LOKA_OK;
}

static loka_status_t check_names(run_t *run)
{
    LOKA_TRY(loka_name_check(run_word(run, 0), &run->error));
    return loka_name_check(run_word(run, 1), &run->error);
}

loka_status_t act_connect(run_t *run)
{
    loka_value_t map;
    LOKA_TRY(read_map(run, &map));
    LOKA_TRY(check_names(run));
    return run_ask(run, run_word(run, 0), "loka.connect",
                   LOKA_LIST_OF(loka_text(run_word(run, 1)), map), NULL);
}

loka_status_t act_disconnect(run_t *run)
{
    LOKA_TRY(check_names(run));
    const char *a = run_word(run, 0), *b = run_word(run, 1);
    loka_value_t had;
    loka_status_t status = run_ask(run, a, "loka.disconnect", LOKA_LIST_OF(loka_text(b)), &had);
    /* The end that is left keeps the connection of one that was destroyed. */
    if (status == LOKA_NO_ENTITY)
        status = run_ask(run, b, "loka.disconnect", LOKA_LIST_OF(loka_text(a)), &had);
    if (status == LOKA_OK && !loka_value_is_true(had))
        return run_fail(run, "%s and %s are not connected", a, b);
    return status;
}

loka_status_t act_emit(run_t *run)
{
    loka_value_t value = loka_void();
    LOKA_TRY(check_names(run));
    if (run_word(run, 2))
        LOKA_TRY(run_value(run, run_word(run, 2), &value));
    return run_ask(run, run_word(run, 0), "loka.emit",
                   LOKA_LIST_OF(loka_text(run_word(run, 1)), value), NULL);
}

loka_status_t act_save(run_t *run)
{
    loka_value_t world;
    LOKA_TRY(run_connect(run));
    LOKA_TRY(loka_world_survey(&run->remote, &world));
    loka_buffer_t text = { 0 };
    loka_status_t status = loka_world_write(world, &text, &run->error);
    if (status == LOKA_OK)
        status = loka_file_write(run_word(run, 0), loka_buffer_slice(&text), &run->error);
    loka_buffer_free(&text);
    return status;
}

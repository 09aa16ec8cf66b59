/* `process:` entries. They go on a shelf of their own, which only admins can write, and never into
 * an entity, which builders can change. */
#include "base/status.h"
#include "value/check.h"
#include "world/files.h"
#include "world/reader.h"

#include <limits.h>

static bool is_word(const loka_yaml_t *node)
{
    return node->type == LOKA_YAML_SCALAR && (*node->text || !node->is_plain);
}

static loka_status_t read_command(loka_reader_t *reader, const loka_yaml_t *node, size_t line,
                                  loka_value_t *out)
{
    bool is_sound = node && node->type == LOKA_YAML_LIST && node->count;
    loka_value_t *words =
        LOKA_ARENA_NEW(&reader->world->arena, loka_value_t, is_sound ? node->count : 0);
    for (size_t i = 0; is_sound && i < node->count; i++) {
        is_sound = is_word(node->items[i].value);
        words[i] = loka_text(is_sound ? node->items[i].value->text : NULL);
    }
    if (!is_sound)
        return loka_fault_set(&reader->fault, node ? node->line : line,
                              "a process needs a `command`: a list of the program and its "
                              "arguments, such as [python3, log.py]; no shell reads it");
    *out = loka_list(words, node->count);
    return LOKA_OK;
}

static loka_status_t read_env(loka_reader_t *reader, const loka_yaml_t *node, loka_value_t *out)
{
    *out = loka_map(NULL, 0);
    LOKA_TRY(loka_read_map(reader, node, "env"));
    for (size_t i = 0; node && i < node->count; i++) {
        const loka_yaml_t *key = node->items[i].key, *value = node->items[i].value;
        if (!*key->text || strchr(key->text, '=') || value->type != LOKA_YAML_SCALAR)
            return loka_fault_set(&reader->fault, key->line,
                                  "env takes NAME: TEXT, with no = in the name");
        if (!strcmp(key->text, "LOKA_MODULE") || !strcmp(key->text, "LOKA_CLUSTER"))
            return loka_fault_set(&reader->fault, key->line, "the node sets %s", key->text);
        *out = loka_value_with(&reader->world->arena, *out, key->text, loka_text(value->text));
    }
    return LOKA_OK;
}

loka_status_t loka_read_process(loka_reader_t *reader, const char *name, const loka_yaml_t *node)
{
    loka_arena_t *arena = &reader->world->arena;
    const loka_yaml_t *host = loka_yaml_get(node, "host");
    loka_value_t command = loka_void(), env;
    LOKA_TRY(read_command(reader, loka_yaml_get(node, "command"), node->line, &command));
    LOKA_TRY(read_env(reader, loka_yaml_get(node, "env"), &env));
    if (host && (host->type != LOKA_YAML_SCALAR || !*host->text))
        return loka_fault_set(&reader->fault, host->line, "host takes one node's --host-label");

    char folder[PATH_MAX];
    loka_value_t entry = LOKA_MAP_OF(
        { "command", command }, { "env", env }, { "host", loka_text(host ? host->text : NULL) },
        { "folder", loka_text(realpath(loka_folder_of(arena, reader->world->file), folder)) });
    reader->fault.line = node->line;
    LOKA_TRY(loka_value_check(entry, &reader->fault.error));
    LOKA_PUSH(reader->world->processes, (loka_entry_t){ name, loka_value_clone(arena, entry) });
    return LOKA_OK;
}

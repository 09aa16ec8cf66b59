#include "world/reader.h"

#include "base/text.h"

enum { FAULTS_MAX = 20 };

bool loka_reader_note(loka_reader_t *reader, loka_status_t status)
{
    if (status != LOKA_OK && reader->fault_count < FAULTS_MAX) {
        loka_buffer_print(reader->faults, "%s:%zu: %s\n", reader->world->file, reader->fault.line,
                          reader->fault.error.message);
        if (++reader->fault_count == FAULTS_MAX)
            loka_buffer_print(reader->faults, "%s: stopped after %d faults\n", reader->world->file,
                              FAULTS_MAX);
    }
    return reader->fault_count < FAULTS_MAX;
}

loka_status_t loka_read_map(loka_reader_t *reader, const loka_yaml_t *node, const char *what)
{
    if (loka_yaml_is_null(node) || node->type == LOKA_YAML_MAP)
        return LOKA_OK;
    return loka_fault_set(&reader->fault, node->line, "%s must be a map of KEY: VALUE, not %s",
                          what, node->type == LOKA_YAML_LIST ? "a list" : "one value");
}

const char *loka_reader_hint(loka_reader_t *reader, const loka_names_t *names, const char *wanted)
{
    loka_suggestion_t suggestion = { wanted };
    for (size_t cursor = 0; loka_map_next(&names->map, &cursor);)
        loka_suggestion_offer(&suggestion, loka_names_name_at(names, cursor));
    return loka_arena_format(&reader->world->arena, "%s", loka_suggestion_hint(&suggestion));
}

loka_status_t loka_read_reference(loka_reader_t *reader, const loka_yaml_t *node,
                                  const loka_names_t *names, const char *what, void **out)
{
    if (node->type != LOKA_YAML_SCALAR || !*node->text)
        return loka_fault_set(&reader->fault, node->line, "expected the name of one %s", what);
    *out = loka_names_get(names, node->text);
    if (*out)
        return LOKA_OK;
    return loka_fault_set(&reader->fault, node->line, "there is no %s '%.300s'%s", what, node->text,
                          loka_reader_hint(reader, names, node->text));
}

#include "base/status.h"
#include "rules/syntax.h"

#include <ctype.h>

loka_status_t rules_fail(rules_file_t *file, size_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    file->fault->line = line;
    loka_error_vset(&file->fault->error, LOKA_BAD_ARGUMENT, format, arguments);
    va_end(arguments);
    return LOKA_BAD_ARGUMENT;
}

loka_status_t loka_rules_translate(const char *name, loka_slice_t text, loka_buffer_t *out,
                                   loka_rules_fault_t *fault)
{
    rules_file_t file = { .fault = fault };
    if (isdigit((unsigned char)*name))
        return rules_fail(&file, 1, "the file's name cannot start with a digit");
    loka_status_t status = rules_scan(&file, text);
    if (status == LOKA_OK)
        status = rules_parse(&file);
    if (status == LOKA_OK)
        rules_generate(&file, name, out);
    free(file.tokens.items);
    free(file.definitions.items);
    free((void *)file.types.items);
    free(file.rules.items);
    loka_arena_free(&file.arena);
    return status;
}

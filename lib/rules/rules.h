/* The rule compiler: from the text of a .rules file to the C of a component. No I/O. */
#ifndef LOKA_RULES_RULES_H
#define LOKA_RULES_RULES_H

#include "base/buffer.h"

typedef struct {
    size_t line;
    loka_error_t error;
} loka_rules_fault_t;

/* Adds to `out` the C of the component `name`, which has only letters, digits, _ and -. Its #line
 * directives name no file, so the caller starts with one that does. */
loka_status_t loka_rules_translate(const char *name, loka_slice_t text, loka_buffer_t *out,
                                   loka_rules_fault_t *fault);

#endif

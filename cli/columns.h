/* Text in aligned columns. All zeros is an empty table. */
#ifndef LOKA_CLI_COLUMNS_H
#define LOKA_CLI_COLUMNS_H

#include "base/buffer.h"

typedef struct {
    loka_buffer_t text; /* Print rows here, each with tabs between its cells and a newline. */
} columns_t;

/* Prints the rows on standard output, and empties the table. */
void columns_print(columns_t *columns);

#endif

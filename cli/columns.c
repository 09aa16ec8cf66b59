#include "columns.h"

#include <stdio.h>
#include <sys/param.h>
#include <uniwidth.h>

enum { COLUMNS_MAX = 16, GAP = 2 };

void columns_print(columns_t *columns)
{
    int widths[COLUMNS_MAX] = { 0 };
    const char *text = columns->text.size ? (const char *)columns->text.data : "";
    for (int is_printing = 0; is_printing < 2; is_printing++) {
        size_t column = 0;
        for (const char *cell = text; *cell;) {
            size_t size = strcspn(cell, "\t\n");
            bool is_last = cell[size] != '\t';
            int width = u8_width((const uint8_t *)cell, size, "UTF-8");
            if (!is_last)
                widths[column] = MAX(widths[column], width);
            if (is_printing)
                printf("%.*s%*s", (int)size, cell, is_last ? 0 : widths[column] - width + GAP,
                       is_last ? "\n" : "");
            column = is_last ? 0 : MIN(column + 1, COLUMNS_MAX - 1);
            cell += size + (cell[size] != 0);
        }
    }
    loka_buffer_free(&columns->text);
}

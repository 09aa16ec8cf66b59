#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

static loka_log_sink_t *current_sink;

void loka_log_set_sink(loka_log_sink_t *sink)
{
    current_sink = sink;
}

void loka_log_line(loka_log_level_t level, const char *format, ...)
{
    if (!current_sink)
        return;
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    current_sink(level, line);
}

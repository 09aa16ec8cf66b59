/* How logic says something worth a line in the log, without doing I/O. */
#ifndef LOKA_BASE_LOG_H
#define LOKA_BASE_LOG_H

#include <loka/status.h>

typedef enum { LOKA_LOG_DEBUG, LOKA_LOG_INFO, LOKA_LOG_WARNING, LOKA_LOG_ERROR } loka_log_level_t;

typedef void loka_log_sink_t(loka_log_level_t level, const char *line);

/* Set once, before any thread starts. Until then lines go nowhere. */
void loka_log_set_sink(loka_log_sink_t *sink);
LOKA_PRINTF(2) void loka_log_line(loka_log_level_t level, const char *format, ...);

#endif

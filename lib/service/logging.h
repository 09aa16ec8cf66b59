/* Sends the lines of base/log.h to standard error. */
#ifndef LOKA_SERVICE_LOGGING_H
#define LOKA_SERVICE_LOGGING_H

#include "base/log.h"

typedef enum { LOKA_LOG_TEXT, LOKA_LOG_JSON } loka_log_format_t;

/* In the order of their enums, and ending with NULL. */
extern const char *const loka_log_level_names[], *const loka_log_format_names[];

/* Before any thread starts. Borrows `source`, which names this process on each line. */
void loka_logging_start(const char *source, loka_log_level_t least, loka_log_format_t format);

#endif

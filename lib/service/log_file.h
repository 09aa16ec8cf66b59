/* A log that cannot fill the disk: when it is full it moves to PATH.1, and starts again. */
#ifndef LOKA_SERVICE_LOG_FILE_H
#define LOKA_SERVICE_LOG_FILE_H

#include "base/buffer.h"

typedef struct loka_log_file loka_log_file_t;

/* Appends to what is there. */
loka_log_file_t *loka_log_file_new(const char *path, size_t size_max, loka_error_t *error);
void loka_log_file_destroy(loka_log_file_t **file);

/* Adds the newline. A line that the disk has no room for is lost. */
void loka_log_file_write(loka_log_file_t *file, loka_slice_t line);

#endif

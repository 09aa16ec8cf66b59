/* A recording on disk: JSON Lines, as docs/recording.md describes. */
#ifndef LOKA_CLI_RECORDING_FILE_H
#define LOKA_CLI_RECORDING_FILE_H

#include <loka/watch.h>

#include <stdio.h>

#define RECORDING_GAP "loka.gap" /* Its value is the cause. */

typedef struct {
    double time_s; /* On the recorder's clock. */
    loka_watched_t event;
} recorded_t;

/* A gap that was noticed at that time. It borrows `cause`. */
recorded_t recorded_gap(double time_s, const char *cause);
bool recorded_is(const recorded_t *entry, const char *event);

/* These leave a fault for ferror. `environment` is NULL for all. */
void recording_write_header(FILE *file, double time_s, const char *environment);
void recording_write(FILE *file, const recorded_t *entry);
void recording_write_end(FILE *file, double time_s);

/* The entry dies on return. Any status but LOKA_OK ends the reading. */
typedef loka_status_t recording_visit_t(void *context, const recorded_t *entry);

/* Visits each entry in order. A damaged line, and an end that is missing, are visited as gaps. */
loka_status_t recording_read(const char *path, recording_visit_t *visit, void *context,
                             loka_error_t *error);

#endif

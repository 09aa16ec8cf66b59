/* A child process that is kept running, on a libuv loop.
 *
 * It has a session of its own, so Ctrl-C reaches only the parent, which can stop its children in
 * order. The kernel kills it when the thread that started it ends, however that happens. */
#ifndef LOKA_SERVICE_CHILD_H
#define LOKA_SERVICE_CHILD_H

#include <loka/status.h>

#include <stdbool.h>
#include <uv.h>

typedef struct loka_child loka_child_t;

typedef struct {
    int status, signal; /* `signal` is 0 unless one ended it. */
    bool restarts;      /* Otherwise the child has ended for good. */
    double delay_s;     /* Until the restart: short at first, and longer while it keeps dying. */
} loka_child_exit_t;

/* All text is copied. */
typedef struct {
    uv_loop_t *loop;
    const char *const *arguments;   /* Ends with NULL. The first is the program, found on PATH. */
    const char *const *environment; /* "NAME=VALUE" over this process's; NULL, or ends with it. */
    const char *folder;             /* To work in; by default this process's. */
    const char *log_path; /* Gets its output. When full it moves to PATH.1. May be NULL. */
    size_t log_max;       /* Bytes; 8 MiB by default. */
    /* A child is restarted unless it exits with 0, LOKA_EXIT_USAGE or LOKA_EXIT_REFUSED. */
    bool restarts_after_success;
    /* Each may be NULL. `on_exit` comes after the last line, and may destroy the child. */
    void (*on_line)(void *context, loka_child_t *child, const char *line);
    void (*on_exit)(void *context, loka_child_t *child, loka_child_exit_t ending);
    void *context;
} loka_child_options_t;

/* Starts it. NULL when the program cannot be run or the log cannot be opened. */
loka_child_t *loka_child_new(const loka_child_options_t *options, loka_error_t *error);
/* Kills it if it still runs, with no more callbacks. The loop must run to close the handles. */
void loka_child_destroy(loka_child_t **child);

/* 0 while it is not running. */
int loka_child_pid(const loka_child_t *child);
/* The last line that it wrote, for saying why it ended; "" if none. */
const char *loka_child_last_line(const loka_child_t *child);

/* Ends it for good: SIGTERM now, and SIGKILL after `grace_s`. `on_exit` follows from the loop, even
 * when the child was not running. */
void loka_child_stop(loka_child_t *child, double grace_s);

#endif

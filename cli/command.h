/* A command of `loka`, and one run of it. */
#ifndef LOKA_CLI_COMMAND_H
#define LOKA_CLI_COMMAND_H

#include "base/status.h"
#include "world/remote.h"

#include <stdio.h>

enum { OPTIONS_MAX = 8, ANY_NUMBER = 1 << 30 };

typedef struct run run_t;

typedef struct {
    const char *name;        /* Without its dashes. */
    const char *placeholder; /* NULL when it takes no value. */
    const char *help;
} option_t;

typedef enum {
    REACH_FILES,   /* Needs no cluster. */
    REACH_LOCAL,   /* Works on $LOKA_DATA. */
    REACH_CLUSTER, /* Works on any cluster, and so takes --cluster and --timeout. */
} reach_t;

typedef struct {
    const char *group; /* The heading in `loka --help`, on the first command under it. */
    const char *name, *synopsis, *summary;
    const char *details; /* May be NULL. */
    loka_status_t (*act)(run_t *run);
    size_t least, most; /* Words besides the options. */
    reach_t reach;
    option_t options[OPTIONS_MAX];
} command_t;

/* Ends with a NULL name. */
extern const command_t commands[];
extern const option_t cluster_options[];

struct run {
    const command_t *command;
    LOKA_ARRAY(const char *) words;
    LOKA_ARRAY(loka_entry_t) options;
    loka_remote_t remote; /* Its client is NULL until run_connect. */
    double timeout_s;
    loka_arena_t arena;
    loka_error_t error; /* Printed on failure, unless its message is empty. */
    bool is_wrong_usage;
};

/* Sorts the arguments after the command's name into words and options. */
loka_status_t run_parse(run_t *run, char **arguments);
void run_free(run_t *run);

/* NULL when there is none. An option that takes no value gives "". */
const char *run_word(const run_t *run, size_t index);
const char *run_option(const run_t *run, const char *name);
/* Leaves `*out` as it is when `text` is NULL. `what` names it in the error. */
loka_status_t run_number(run_t *run, const char *what, const char *text, long least, long most,
                         long *out);
/* JSON, or else text. */
loka_status_t run_value(run_t *run, const char *text, loka_value_t *out);

/* Each of these fills the error; the first makes the exit status 2. */
LOKA_PRINTF(2) loka_status_t run_misused(run_t *run, const char *format, ...);
LOKA_PRINTF(2) loka_status_t run_fail(run_t *run, const char *format, ...);
/* Fails with nothing more to say. */
loka_status_t run_fail_quietly(run_t *run);

/* Makes the client, once. Fails at once when the local cluster is wanted and does not run. */
loka_status_t run_connect(run_t *run);
/* Connects, calls and waits. `result` may be NULL, and lives in the run's arena. */
loka_status_t run_ask(run_t *run, const char *name, const char *method, loka_value_t arguments,
                      loka_value_t *result);
/* Lets calls that move or make many entities take longer, unless --timeout says otherwise. */
void run_be_patient(run_t *run);
/* Whether the cluster meant is the one in $LOKA_DATA. */
bool run_is_local(const run_t *run);

/* One line on standard output. */
void print_json(loka_value_t value);
/* The entry's text, or "". */
const char *text_of(loka_value_t map, const char *key);
const char *plural(size_t count, const char *one, const char *many);
void pause_for(double seconds);

#endif

/* A program's settings, described once. Each is a flag, a LOKA_* variable and a line of --help. */
#ifndef LOKA_SERVICE_SETTINGS_H
#define LOKA_SERVICE_SETTINGS_H

#include <loka/status.h>

#include <stddef.h>
#include <stdio.h>

typedef struct {
    const char *flag;        /* "log-level" is --log-level and LOKA_LOG_LEVEL. */
    const char *placeholder; /* "LEVEL" */
    const char *help;
    const char *initial; /* The default; with none, the destination is left as it is. */
    /* The destination: one of these two. Text is borrowed from the arguments or the environment. */
    const char **text;
    long *number;
    long least, most;           /* Of a number. */
    const char *const *choices; /* Ends with NULL. `number` then gets the index of the choice. */
} loka_setting_t;

typedef struct {
    const char *name, *summary;
    const loka_setting_t *settings;
    size_t count;
} loka_program_t;

typedef enum {
    LOKA_SETTINGS_READ,
    LOKA_SETTINGS_WANT_HELP,
    LOKA_SETTINGS_WANT_VERSION,
    LOKA_SETTINGS_WRONG_USAGE, /* An unknown flag, a missing value or a stray word. */
    LOKA_SETTINGS_BAD_VALUE,
} loka_settings_outcome_t;

/* A flag wins over a variable, and a variable over the default. */
loka_settings_outcome_t loka_settings_read(const loka_program_t *program, int argc, char **argv,
                                           loka_error_t *error);
void loka_settings_print_help(const loka_program_t *program, FILE *out);

#endif

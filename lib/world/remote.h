/* Reading and changing a cluster in bulk, through libloka. Results live in the arena. */
#ifndef LOKA_WORLD_REMOTE_H
#define LOKA_WORLD_REMOTE_H

#include "base/arena.h"
#include "base/memory.h"

#include <loka/client.h>

typedef struct {
    loka_client_t *client;
    loka_arena_t *arena;
    loka_error_t *error; /* Filled by whichever function fails. */
} loka_remote_t;

/* `result` may be NULL. */
loka_status_t loka_remote_ask(const loka_remote_t *remote, const char *name, const char *method,
                              loka_value_t arguments, loka_value_t *result);

/* One of many calls. With no `name`, it creates the entity that `arguments` describes. */
typedef struct {
    const char *name, *method;
    loka_value_t arguments;
    void *owner; /* The caller's own. */
    loka_status_t status;
    loka_value_t result; /* Or the error's message. */
} loka_errand_t;

typedef LOKA_ARRAY(loka_errand_t) loka_errands_t;

/* A list of one, which lives in the arena. */
loka_value_t loka_remote_argument(const loka_remote_t *remote, loka_value_t value);

/* Runs them pipelined, in no order, and repeats those that are told `busy`. Each gets its own
 * outcome; the whole fails only when the cluster stops answering. */
loka_status_t loka_remote_run(const loka_remote_t *remote, loka_errands_t *errands);

typedef struct {
    const char *name, *environment; /* An environment is in itself. */
    bool is_transient;
} loka_listed_t;

typedef struct {
    loka_listed_t *items;
    size_t count;
} loka_listing_t;

/* The members of `environment`, or every entity when that is NULL; sorted by name. */
loka_status_t loka_remote_list(const loka_remote_t *remote, const char *environment,
                               loka_listing_t *out);
/* Fails, with a suggestion, unless there is such an environment. */
loka_status_t loka_remote_check_environment(const loka_remote_t *remote, const char *name);

/* A whole shelf of the catalogue, as a map. */
loka_status_t loka_remote_read(const loka_remote_t *remote, const char *shelf, loka_value_t *out);

typedef struct {
    const char *shelf, *key;
    loka_value_t value; /* Void removes. */
} loka_definition_t;

typedef LOKA_ARRAY(loka_definition_t) loka_definitions_t;

/* In order, and in as few steps as their size allows. Frees them. */
loka_status_t loka_remote_define(const loka_remote_t *remote, loka_definitions_t *definitions);

#endif

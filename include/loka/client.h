/* libloka: calls entities by name, from any program.
 *
 *     loka_error_t error;
 *     loka_value_t total;
 *     loka_client_t *client = loka_client_new(&(loka_client_options_t){ 0 }, &error);
 *     if (!client || loka_client_ask(client, "clicks", "add", LOKA_LIST_OF(loka_int(1)), &total,
 *                                    &error) != LOKA_OK)
 *         fprintf(stderr, "%s\n", error.message);
 *     loka_client_destroy(&client);
 *
 * A client belongs to one thread at a time, and runs callbacks only inside these functions. Its
 * calls to one entity run in the order made. Names that start with `/` are Loka's own services;
 * proto/loka/v1/link.proto lists them. */
#ifndef LOKA_CLIENT_H
#define LOKA_CLIENT_H

#include <loka/value.h>

typedef struct loka_client loka_client_t;

enum { LOKA_CLIENT_WINDOW = 16384 }; /* Calls in flight. */

typedef struct {
    /* A cluster file, whose key reaches the nodes directly, as an admin. By default
     * $LOKA_CLUSTER, or else the cluster that runs in $LOKA_DATA or ./.loka. */
    const char *cluster;
    /* In place of that: a token, and the endpoint and public key of a bridge to go through. */
    const char *token, *bridge, *bridge_key;
    double timeout_s; /* For each call; 10 by default. */
} loka_client_options_t;

/* Gets the result, or else `error`. Both die on return. May call loka_client_call. */
typedef void loka_on_reply_t(void *context, loka_value_t result, const loka_error_t *error);

/* Does not wait for the cluster. NULL, with `error` filled, when the options lead to none. */
LOKA_API loka_client_t *loka_client_new(const loka_client_options_t *options, loka_error_t *error);
/* Calls still in flight end as LOKA_UNKNOWN or LOKA_UNAVAILABLE, and any that their callbacks make
 * are dropped. Clears `*client`. */
LOKA_API void loka_client_destroy(loka_client_t **client);

/* Changes the timeout of the calls that follow. */
LOKA_API void loka_client_set_timeout(loka_client_t *client, double timeout_s);

/* Starts a call, which leaves by the next poll. `arguments` is a list, or void. `on_reply` may be
 * NULL; otherwise it runs exactly once, at once if the call is malformed. With a full window this
 * polls until there is room. */
LOKA_API void loka_client_call(loka_client_t *client, const char *name, const char *method,
                               loka_value_t arguments, loka_on_reply_t *on_reply, void *context);

/* Calls and waits. `result` may be NULL; otherwise it is for loka_value_free. */
LOKA_API loka_status_t loka_client_ask(loka_client_t *client, const char *name, const char *method,
                                       loka_value_t arguments, loka_value_t *result,
                                       loka_error_t *error);

/* Sends, waits up to `timeout_s` for something to arrive, and runs callbacks. */
LOKA_API void loka_client_poll(loka_client_t *client, double timeout_s);
/* Polls until no call is in flight. */
LOKA_API void loka_client_finish(loka_client_t *client);
LOKA_API size_t loka_client_in_flight(const loka_client_t *client);

/* For another event loop: poll with no timeout when this is readable, after making calls, and at
 * least ten times a second. */
LOKA_API int loka_client_descriptor(const loka_client_t *client);

/* Creates an entity, through its environment's `create` method when it has one. `description` is
 * a map of `name` and, as needed, `in`, `kind`, `components` and `transient`. */
LOKA_API void loka_client_create(loka_client_t *client, loka_value_t description,
                                 loka_on_reply_t *on_reply, void *context);

/* Returns an environment to the world as last applied, or to the file at `path` when that is not
 * NULL, as `loka reset` does. For admins. */
LOKA_API loka_status_t loka_client_reset(loka_client_t *client, const char *environment,
                                         const char *path, loka_error_t *error);

#endif

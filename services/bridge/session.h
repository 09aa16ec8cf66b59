/* What the bridge knows of each client, and how it takes their calls: one after another, each
 * checked against the token and then passed on under the client's name and role. */
#ifndef LOKA_BRIDGE_SESSION_H
#define LOKA_BRIDGE_SESSION_H

#include "catalogue.h"
#include "feed.h"
#include "topics.h"

typedef struct sessions sessions_t;
typedef struct session session_t;

typedef struct {
    const loka_time_t *now;
    loka_courier_t *courier;
    loka_pool_t *pool;
    catalogue_t *catalogue;
    feeds_t *feeds;
    topics_t *topics;
    size_t clients_max;
} sessions_options_t;

sessions_t *sessions_new(const sessions_options_t *options);
/* After every session, and after the courier. */
void sessions_destroy(sessions_t **sessions);

/* The courier's `on_outcome`. */
void sessions_take_outcome(sessions_t *sessions, const loka_message_t *call, loka_status_t status,
                           loka_slice_t value);
/* Returns when to run again. */
double sessions_run(sessions_t *sessions);
size_t sessions_count_admitted(const sessions_t *sessions);

/* From now on calls are refused, and clients are cut once all have had their replies. */
void sessions_close(sessions_t *sessions);
/* No client and no avatar is left. */
bool sessions_are_gone(const sessions_t *sessions);

/* `key` is the public key of the token that the connection has proved, or NULL. */
session_t *session_new(sessions_t *sessions, connection_t *connection, const char *key);
void session_destroy(session_t **session);

void session_take_call(session_t *session, const loka_request_t *request);
bool session_is_admitted(const session_t *session);

#endif

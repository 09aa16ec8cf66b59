/* Shared by session.c, which queues calls, and methods.c, which answers those to `/bridge`. */
#ifndef LOKA_BRIDGE_SESSION_STATE_H
#define LOKA_BRIDGE_SESSION_STATE_H

#include "avatar.h"
#include "base/map.h"
#include "bus/cluster_file.h"
#include "scope.h"
#include "session.h"

/* Not an outcome: the call stays first in its queue, and is tried again. */
#define SESSION_WAIT ((loka_status_t)-1)

struct sessions {
    sessions_options_t options;
    loka_map_t by_id;
    loka_map_t held; /* Those that are paused, or have a call that waits. */
    uint64_t last_id;
    size_t admitted, avatars;
    uint64_t reviewed_reading;
    double review_at_s;
    bool is_closed;
    loka_arena_t arena;
    loka_buffer_t packed;
};

struct session {
    sessions_t *all;
    connection_t *connection;
    uint64_t id;
    char name[24];
    double opened_s;

    char key[LOKA_KEY_TEXT_SIZE]; /* Of the token that it has shown; "" for none. */
    uint64_t awaited_reading;     /* After which that key counts as unknown; 0 for none yet. */
    grant_t grant;                /* The role is 0 until it is admitted. */
    scope_t *scope;               /* NULL unless it is confined. */
    bool has_greeted;

    loka_queue_t waiting;
    size_t open_calls, open_bytes; /* Waiting, or passed on. */
    bool is_paused, is_held;

    LOKA_ARRAY(watch_t *) watches;
    audience_t *audience; /* NULL until it listens. */
    avatar_t *avatar;
};

/* Admits it by its key, unless it is admitted already. May return SESSION_WAIT. */
loka_status_t session_admit(session_t *session, loka_error_t *error);
void session_reply(session_t *session, uint64_t id, loka_status_t status, loka_value_t value);

/* Replies when it returns LOKA_OK. May return SESSION_WAIT. */
loka_status_t session_run_method(session_t *session, const loka_message_t *call,
                                 loka_error_t *error);

#endif

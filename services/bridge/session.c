#include "session_state.h"

#include "base/log.h"

#include "base/status.h"
#include "value/pack.h"

#include <inttypes.h>
#include <math.h>
#include <sodium.h>
#include <stdio.h>

enum {
    /* At any of these, the bridge stops reading from the client. */
    VISITOR_WINDOW = 1024,
    BUILDER_WINDOW = 16384,
    OPEN_BYTES_MAX = 8 << 20,
    PAUSING_BACKLOG = 8 << 20,

    CUTTING_BACKLOG = 64 << 20,
    ALL_CALLS_MAX = 1 << 18, /* Of all clients together, and those that have left. */
    VISITOR_TIMEOUT_MAX_MS = 60000,
};

static const double hello_within_s = 10;
static const double review_every_s = 0.25;
static const double newborn_s = 0.5; /* How long a new entity may take to reach the mirror. */

static double steady_s(const session_t *session)
{
    return session->all->options.now->steady_s;
}

bool session_is_admitted(const session_t *session)
{
    return session->grant.role != 0;
}

/* ---- Admission ---- */

static loka_status_t check_grant(const session_t *session, const grant_t *grant,
                                 loka_error_t *error)
{
    const sessions_options_t *options = &session->all->options;

    if (options->now->wall_s >= grant->expires_s)
        return loka_error_set(error, LOKA_FORBIDDEN, "this token has expired; ask for a new link");
    if (session->all->admitted >= options->clients_max)
        return loka_error_set(error, LOKA_BUSY, "this bridge is full, with %zu clients",
                              options->clients_max);
    return LOKA_OK;
}

loka_status_t session_admit(session_t *session, loka_error_t *error)
{
    if (session_is_admitted(session))
        return LOKA_OK;
    if (!session->key[0])
        return loka_error_set(error, LOKA_FORBIDDEN, "first call hello on /bridge, with a token");

    /* The token, or the world, may be newer than our copy of the catalogue. */
    catalogue_t *catalogue = session->all->options.catalogue;
    const grant_t *grant = catalogue_grant(catalogue, session->key);
    if (!grant || !catalogue_entry(catalogue)[0]) {
        if (!session->awaited_reading)
            session->awaited_reading = catalogue_refresh(catalogue);
        if (catalogue_reading(catalogue) < session->awaited_reading)
            return SESSION_WAIT;
    }
    if (!grant)
        return loka_error_set(error, LOKA_FORBIDDEN,
                              "this token is unknown or revoked; ask for a new link");
    LOKA_TRY(check_grant(session, grant, error));

    session->grant = *grant;
    session->all->admitted++;
    if (grant->environment[0])
        session->scope = scope_new(session->all->options.feeds, grant->environment);
    loka_log_line(LOKA_LOG_DEBUG, "%s joined as a %s", session->name, loka_role_name(grant->role));
    return LOKA_OK;
}

static loka_status_t check_scope(session_t *session, const loka_message_t *call,
                                 loka_error_t *error)
{
    const char *target = call->request.target;
    if (!session->scope || (session->avatar && strcmp(target, session->name) == 0))
        return LOKA_OK;
    scope_verdict_t verdict = scope_judge_entity(session->scope, target);
    if (verdict == SCOPE_INSIDE)
        return LOKA_OK;
    double arrived_s = call->time_s - call->request.timeout_ms / 1e3;
    if (verdict == SCOPE_NOT_READY || steady_s(session) < arrived_s + newborn_s)
        return SESSION_WAIT;
    return loka_error_set(error, LOKA_FORBIDDEN,
                          "this token is for %s and its neighbours, and %s is not there",
                          session->grant.environment, target);
}

static loka_status_t check_target(session_t *session, const loka_message_t *call,
                                  loka_error_t *error)
{
    const char *target = call->request.target;
    if (target[0] != '/') {
        LOKA_TRY(loka_name_check(target, error));
        return check_scope(session, call, error);
    }
    if (session->grant.role < LOKA_BUILDER)
        return loka_error_set(error, LOKA_FORBIDDEN, "visitors may call entities only, not %s",
                              target);
    if (session->scope)
        return loka_error_set(error, LOKA_FORBIDDEN, "this token is for %s, so it may not call %s",
                              session->grant.environment, target);
    return LOKA_OK;
}

/* ---- Calls ---- */

static void send_reply(session_t *session, uint64_t id, loka_status_t status, loka_slice_t value)
{
    connection_t *connection = session->connection;
    if (connection->is_cut)
        return;
    connection->type->reply(connection, id, status, value);
    if (connection_backlog(connection) > CUTTING_BACKLOG + connection->allowance)
        connection_cut(connection, "too slow: more than 64 MiB of replies were waiting");
}

void session_reply(session_t *session, uint64_t id, loka_status_t status, loka_value_t value)
{
    loka_buffer_t *packed = &session->all->packed;
    packed->size = 0;
    if (value.type != LOKA_VOID)
        loka_pack(packed, value);
    send_reply(session, id, status, loka_buffer_slice(packed));
}

static size_t window_of(const session_t *session)
{
    return session->grant.role >= LOKA_BUILDER ? BUILDER_WINDOW : VISITOR_WINDOW;
}

static void update_flow(session_t *session)
{
    connection_t *connection = session->connection;
    bool pauses = session->open_calls >= window_of(session) ||
                  session->open_bytes >= OPEN_BYTES_MAX ||
                  (session->waiting.count && !session_is_admitted(session)) ||
                  connection_backlog(connection) >= PAUSING_BACKLOG + connection->allowance;
    if (pauses != session->is_paused && !connection->is_cut)
        connection->type->pause(connection, pauses);
    session->is_paused = pauses;

    bool is_held = pauses || session->waiting.count;
    if (is_held && !session->is_held)
        loka_map_put(&session->all->held, session->id, session);
    else if (!is_held && session->is_held)
        loka_map_remove(&session->all->held, session->id);
    session->is_held = is_held;
}

static void close_call(session_t *session, const loka_message_t *call)
{
    session->open_calls--;
    session->open_bytes -= call->request.arguments.size;
}

static bool is_for_bridge(const loka_message_t *call)
{
    return strcmp(call->request.target, "/bridge") == 0;
}

static loka_status_t try_call(session_t *session, const loka_message_t *call, loka_error_t *error)
{
    const sessions_t *all = session->all;
    if (all->is_closed)
        return loka_error_set(error, LOKA_UNAVAILABLE, "the bridge is stopping");
    if (steady_s(session) >= call->time_s)
        return loka_error_set(error, LOKA_UNAVAILABLE,
                              "the bridge did not hear from the cluster in time");
    if (is_for_bridge(call))
        return session_run_method(session, call, error);

    LOKA_TRY(session_admit(session, error));
    LOKA_TRY(check_target(session, call, error));
    if (loka_courier_in_flight(all->options.courier) >= ALL_CALLS_MAX)
        return loka_error_set(error, LOKA_BUSY, "this bridge has %d calls in flight",
                              ALL_CALLS_MAX);
    return LOKA_OK;
}

static void advance(session_t *session)
{
    const sessions_options_t *options = &session->all->options;
    while (session->waiting.count && !session->connection->is_cut) {
        loka_error_t error;
        loka_status_t status = try_call(session, session->waiting.first, &error);
        if (status == SESSION_WAIT)
            break;
        loka_message_t *call = loka_queue_pop(&session->waiting);
        if (status == LOKA_OK && !is_for_bridge(call)) {
            call->request.role = session->grant.role;
            call->request.timeout_ms = (uint32_t)ceil((call->time_s - steady_s(session)) * 1e3);
            loka_courier_send(options->courier, call);
            continue;
        }
        if (status != LOKA_OK)
            session_reply(session, call->ticket, status, loka_text(error.message));
        close_call(session, call);
        loka_message_free(options->pool, call);
    }
    update_flow(session);
}

static loka_status_t check_size(const session_t *session, const loka_request_t *request,
                                loka_error_t *error)
{
    if (request->arguments.size > LOKA_VALUE_MAX)
        return loka_error_set(error, LOKA_TOO_LARGE, "the arguments take %zu bytes; %d is the most",
                              request->arguments.size, LOKA_VALUE_MAX);

    /* A batch is read to its end, so it may pass the window. */
    if (session->open_calls >= window_of(session) + BATCH_CALLS_MAX)
        return loka_error_set(error, LOKA_BUSY, "too many calls in one batch");
    return LOKA_OK;
}

void session_take_call(session_t *session, const loka_request_t *request)
{
    loka_error_t error;
    if (session->connection->is_cut)
        return;
    if (check_size(session, request, &error) != LOKA_OK) {
        session_reply(session, request->origin.id, error.status, loka_text(error.message));
        update_flow(session);
        return;
    }

    uint32_t timeout_ms = request->timeout_ms;
    if (session->grant.role < LOKA_BUILDER && timeout_ms > VISITOR_TIMEOUT_MAX_MS)
        timeout_ms = VISITOR_TIMEOUT_MAX_MS;
    /* Built afresh, so that no address, caller or role of the client's choosing goes further. */
    loka_request_t own = { .target = request->target,
                           .method = request->method,
                           .caller = session->name,
                           .arguments = request->arguments,
                           .role = LOKA_VISITOR,
                           .stream = request->stream,
                           .timeout_ms = timeout_ms };
    loka_message_t *call = loka_message_new(session->all->options.pool, LOKA_MESSAGE_CALL, &own);
    call->sender = session->id;
    call->ticket = request->origin.id;
    call->time_s = steady_s(session) + timeout_ms / 1e3;
    session->open_calls++;
    session->open_bytes += request->arguments.size;
    loka_queue_push(&session->waiting, call);
    advance(session);
}

void sessions_take_outcome(sessions_t *sessions, const loka_message_t *call, loka_status_t status,
                           loka_slice_t value)
{
    session_t *session = loka_map_get(&sessions->by_id, call->sender);
    if (!session)
        return;
    close_call(session, call);
    send_reply(session, call->ticket, status, value);
    update_flow(session);
}

/* ---- Over time ---- */

/* NULL when it may stay. */
static const char *reason_to_cut(session_t *session)
{
    const sessions_t *all = session->all;
    if (all->is_closed && !loka_courier_in_flight(all->options.courier))
        return "the bridge is stopping";
    if (!session_is_admitted(session))
        return !session->open_calls && steady_s(session) > session->opened_s + hello_within_s
                   ? "no good token was shown within 10 s"
                   : NULL;

    const grant_t *grant = catalogue_grant(all->options.catalogue, session->key);
    if (!grant || grant->role != session->grant.role ||
        strcmp(grant->environment, session->grant.environment) != 0)
        return "the token has been revoked";
    if (all->options.now->wall_s >= grant->expires_s)
        return "the token has expired";
    LOKA_EACH (watch, session->watches)
        if (session->scope &&
            scope_judge_environment(session->scope, watch_environment(*watch)) == SCOPE_OUTSIDE)
            return "a watched environment is no longer a neighbour";
    return NULL;
}

static void keep_avatar(session_t *session)
{
    LOKA_EACH (watch, session->watches) {
        const loka_replica_t *replica = watch_replica(*watch);
        const loka_reflection_t *seen = replica ? loka_replica_find(replica, session->name) : NULL;
        if (seen && seen->has_body && !seen->body.parent[0] && watch_environment(*watch)[0])
            avatar_remember(session->avatar, watch_environment(*watch), seen->body.pose);
    }
    avatar_run(session->avatar, steady_s(session));
}

static void review(sessions_t *sessions)
{
    session_t *session;
    LOKA_MAP_EACH (session, &sessions->by_id) {
        const char *reason = reason_to_cut(session);
        if (reason)
            connection_cut(session->connection, reason);
        else if (session->avatar)
            keep_avatar(session);
    }
}

double sessions_run(sessions_t *sessions)
{
    double now_s = sessions->options.now->steady_s;
    uint64_t reading = catalogue_reading(sessions->options.catalogue);
    if (now_s >= sessions->review_at_s || reading != sessions->reviewed_reading ||
        sessions->is_closed) {
        sessions->review_at_s = now_s + review_every_s;
        sessions->reviewed_reading = reading;
        review(sessions);
    }
    if (sessions->held.count) {
        session_t **held = loka_map_list(&sessions->held);
        for (size_t i = 0; held[i]; i++)
            advance(held[i]);
        free(held);
    }
    return sessions->review_at_s;
}

/* ---- Beginnings and ends ---- */

session_t *session_new(sessions_t *sessions, connection_t *connection, const char *key)
{
    session_t *session = LOKA_NEW(session_t);
    session->all = sessions;
    session->connection = connection;
    session->id = ++sessions->last_id;
    session->opened_s = steady_s(session);
    uint64_t random;
    randombytes_buf(&random, sizeof random);
    snprintf(session->name, sizeof session->name, "guest-%012" PRIx64, random >> 16);
    snprintf(session->key, sizeof session->key, "%s", key ? key : "");
    loka_map_put(&sessions->by_id, session->id, session);
    return session;
}

void session_destroy(session_t **session)
{
    session_t *self = *session;
    if (!self)
        return;
    sessions_t *all = self->all;
    all->admitted -= session_is_admitted(self);
    loka_map_remove(&all->by_id, self->id);
    loka_map_remove(&all->held, self->id);
    loka_queue_free(all->options.pool, &self->waiting);
    LOKA_EACH (watch, self->watches)
        watch_destroy(watch);
    free(self->watches.items);
    audience_destroy(&self->audience);
    scope_destroy(&self->scope);
    avatar_release(&self->avatar);
    free(self);
    *session = NULL;
}

sessions_t *sessions_new(const sessions_options_t *options)
{
    sessions_t *sessions = LOKA_NEW(sessions_t);
    sessions->options = *options;
    return sessions;
}

void sessions_destroy(sessions_t **sessions)
{
    sessions_t *self = *sessions;
    if (!self)
        return;
    loka_map_free(&self->by_id);
    loka_map_free(&self->held);
    loka_arena_free(&self->arena);
    loka_buffer_free(&self->packed);
    free(self);
    *sessions = NULL;
}

size_t sessions_count_admitted(const sessions_t *sessions)
{
    return sessions->admitted;
}

void sessions_close(sessions_t *sessions)
{
    sessions->is_closed = true;
    session_t *session;
    LOKA_MAP_EACH (session, &sessions->by_id) {
        avatar_release(&session->avatar);
        advance(session);
    }
}

bool sessions_are_gone(const sessions_t *sessions)
{
    return !sessions->by_id.count && !sessions->avatars;
}

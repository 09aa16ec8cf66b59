/* Making connections, and keeping both ends in step. All that one end tells the other is a call, so
 * it arrives in order with the events.
 *
 *     A: loka.connect  --loka.link-->  B checks the types, and keeps its half
 *     A keeps its half <--loka.face--  B, and the outcome of that answers both calls */
#include "base/log.h"
#include "entity/turn.h"
#include "value/check.h"
#include "value/pack.h"

#include <math.h>

static const double seek_first_s = 0.1, seek_longest_s = 5;

loka_wiring_t *loka_turn_touch_wiring(loka_turn_t *turn)
{
    if (turn->wiring)
        return turn->wiring;
    const loka_wiring_t *stored = loka_turn_peek_wiring(turn);
    loka_wiring_t *wiring = turn->wiring = loka_allocate(turn, sizeof *wiring);
    if (stored)
        *wiring = *stored;
    if (wiring->count)
        wiring->items = (void *)loka_arena_copy(&turn->realm->arena, wiring->items,
                                                wiring->count * sizeof *wiring->items);
    turn->outcome.changes.durable = true;
    return wiring;
}

/* For changing it. NULL when there is none. */
static loka_connection_t *find(loka_turn_t *turn, const char *peer)
{
    if (!loka_wiring_find(loka_turn_peek_wiring(turn), peer))
        return NULL;
    return loka_wiring_find(loka_turn_touch_wiring(turn), peer);
}

/* NULL when the turn has failed. */
static loka_connection_t *find_or_add(loka_turn_t *turn, const char *peer)
{
    loka_wiring_t *wiring = loka_turn_touch_wiring(turn);
    loka_connection_t *connection = loka_wiring_find(wiring, peer);
    if (connection)
        return connection;
    if (wiring->count == LOKA_CONNECTIONS_MAX) {
        loka_fail(turn, LOKA_TOO_LARGE, "%s can have %d connections", loka_name(turn),
                  LOKA_CONNECTIONS_MAX);
        return NULL;
    }
    loka_connection_t *items = loka_allocate(turn, (wiring->count + 1) * sizeof *items);
    for (size_t i = 0; i < wiring->count; i++)
        items[i] = wiring->items[i];
    items[wiring->count] =
        (loka_connection_t){ loka_text(loka_format(turn, "%s", peer)), .received = -1 };
    wiring->items = items;
    wiring->has_new_values = true;
    return &items[wiring->count++];
}

static void drop(loka_turn_t *turn, loka_connection_t *connection)
{
    loka_wiring_t *wiring = turn->wiring;
    memmove(connection, connection + 1,
            (size_t)(wiring->items + --wiring->count - connection) * sizeof *connection);
    wiring->has_new_values = true;
}

loka_face_t loka_turn_face(loka_turn_t *turn)
{
    const loka_composition_t *composition = turn->composition;
    loka_face_t face = { loka_list(NULL, 0), loka_list(NULL, 0) };
    for (size_t i = 0; i < composition->count; i++)
        if (!composition->parts[i].is_shadowed)
            loka_face_add(&turn->realm->arena, &face, composition->parts[i].class,
                          loka_turn_peek(turn, i), composition->consuming >> i & 1);
    return face;
}

/* ---- Telling the other end ---- */

/* In the name of the built-in part, whichever handler is running, if any. */
static loka_status_t tell(loka_turn_t *turn, loka_call_t call)
{
    loka_frame_t *outer = turn->frame;
    turn->frame = &(loka_frame_t){ turn->composition->count - 1 };
    loka_status_t status = loka_turn_send(turn, &call, LOKA_ADMIN);
    turn->frame = outer;
    return status;
}

/* The argument of `loka.link` and `loka.face`, as a list. A void map stays as the peer has it. */
static loka_value_t terms(loka_turn_t *turn, const loka_connection_t *connection, loka_value_t map,
                          loka_value_t back)
{
    loka_face_t face = loka_turn_face(turn);
    return loka_value_clone(
        &turn->realm->arena,
        LOKA_LIST_OF(LOKA_MAP_OF({ "consumes", face.consumes }, { "produces", face.produces },
                                 { "sent", loka_int(connection->sent) }, { "map", map },
                                 { "back", back },
                                 { "transient", loka_bool(turn->entity->is_transient) },
                                 { "sought", loka_bool(connection->state == LOKA_PEER_SOUGHT) })));
}

static loka_value_t or_empty(loka_value_t map)
{
    return map.type == LOKA_MAP ? map : loka_map(NULL, 0);
}

loka_status_t loka_turn_seek(loka_turn_t *turn, loka_connection_t *connection)
{
    connection->state = LOKA_PEER_SOUGHT;
    return tell(turn, (loka_call_t){ connection->peer.text, "loka.link",
                                     terms(turn, connection, or_empty(connection->map),
                                           or_empty(connection->back)),
                                     "loka.told", connection->peer });
}

loka_status_t loka_turn_tell_stranger(loka_turn_t *turn)
{
    return tell(turn, (loka_call_t){ turn->caller, "loka.unlink", LOKA_LIST_OF(loka_bool(true)) });
}

static loka_status_t say_goodbye(loka_turn_t *turn, const loka_wiring_t *wiring)
{
    LOKA_EACH (connection, *wiring)
        LOKA_TRY(tell(turn, (loka_call_t){ connection->peer.text, "loka.unlink",
                                           LOKA_LIST_OF(loka_bool(!turn->entity->is_transient)) }));
    return LOKA_OK;
}

static int64_t hash_face(loka_turn_t *turn)
{
    loka_face_t face = loka_turn_face(turn);
    loka_buffer_t *packed = &turn->realm->packed;
    packed->size = 0;
    loka_pack(packed, LOKA_LIST_OF(face.consumes, face.produces));
    return (int64_t)(loka_hash(loka_buffer_slice(packed)) >> 1);
}

loka_status_t loka_turn_tell_peers(loka_turn_t *turn, bool may_have_changed)
{
    const loka_wiring_t *stored = loka_turn_peek_wiring(turn);
    if (!stored || !stored->count)
        return LOKA_OK;
    if (turn->outcome.is_destroyed)
        return say_goodbye(turn, stored);
    if (!may_have_changed || hash_face(turn) == stored->face_hash)
        return LOKA_OK;
    loka_wiring_t *wiring = loka_turn_touch_wiring(turn);
    wiring->face_hash = hash_face(turn);
    LOKA_EACH (connection, *wiring)
        if (connection->state != LOKA_PEER_MISSING)
            LOKA_TRY(tell(turn, (loka_call_t){ connection->peer.text, "loka.face",
                                               terms(turn, connection, loka_void(), loka_void()),
                                               "loka.told", connection->peer }));
    return LOKA_OK;
}

/* ---- A missing end is looked for, less and less often, in case its name comes back. ---- */

static loka_status_t miss(loka_turn_t *turn, loka_connection_t *connection)
{
    loka_wiring_t *wiring = turn->wiring;
    bool is_news = connection->state != LOKA_PEER_SOUGHT;
    connection->state = LOKA_PEER_MISSING;
    if (!is_news && loka_timer_is_running(turn, "loka.seek"))
        return LOKA_OK;
    wiring->seek_after_s =
        is_news ? seek_first_s : fmin(2 * fmax(wiring->seek_after_s, seek_first_s), seek_longest_s);
    return loka_timer_start(turn, "loka.seek", wiring->seek_after_s);
}

loka_status_t loka_built_in_seek(loka_turn_t *turn)
{
    LOKA_EACH (connection, *loka_turn_touch_wiring(turn))
        if (connection->state == LOKA_PEER_MISSING)
            LOKA_TRY(loka_turn_seek(turn, connection));
    return LOKA_OK;
}

loka_status_t loka_built_in_told(loka_turn_t *turn)
{
    loka_connection_t *connection = find(turn, loka_value_text(loka_argument(turn, 1), ""));
    if (!connection || !turn->failure)
        return LOKA_OK;
    if (!connection->is_transient || turn->failure->status != LOKA_NO_ENTITY)
        return miss(turn, connection);
    drop(turn, connection);
    return LOKA_OK;
}

/* ---- Hearing from the other end ---- */

static loka_value_t list_in(loka_value_t map, const char *key)
{
    loka_value_t list = loka_value_get(map, key);
    return list.type == LOKA_LIST ? list : loka_list(NULL, 0);
}

/* A mismatch refuses a connection that is being made. In one that stands, it only stops that event.
 */
static loka_status_t accept(loka_turn_t *turn, loka_connection_t *connection, bool is_strict)
{
    loka_value_t given = loka_argument(turn, 0);
    if (loka_value_get(given, "map").type == LOKA_MAP)
        connection->back = loka_value_get(given, "map");
    if (loka_value_get(given, "back").type == LOKA_MAP)
        connection->map = loka_value_get(given, "back");
    connection->wants = list_in(given, "consumes");
    connection->is_transient = loka_value_is_true(loka_value_get(given, "transient"));
    connection->state = LOKA_PEER_CONNECTED;
    /* A peer that was created again counts from the start. */
    int64_t sent = loka_value_int(loka_value_get(given, "sent"), 0);
    if (connection->received < 0 || sent < connection->received) {
        connection->received = sent;
        connection->missed = 0;
    }
    turn->wiring->has_new_values = true;

    loka_end_t here = { loka_name(turn), loka_turn_face(turn), connection->map };
    loka_end_t there = { turn->caller,
                         { connection->wants, list_in(given, "produces") },
                         connection->back };
    loka_error_t error;
    if (loka_ends_check(&there, &here, &error) == LOKA_OK)
        return LOKA_OK;
    if (is_strict)
        return loka_fail(turn, error.status, "%s", error.message);
    loka_log_line(LOKA_LOG_WARNING, "%s; that event is not delivered", error.message);
    return LOKA_OK;
}

/* With other peers, the hash stays, so that a change that they have not heard of is still seen. */
static void note_face(loka_turn_t *turn)
{
    if (turn->wiring->count == 1)
        turn->wiring->face_hash = hash_face(turn);
}

loka_status_t loka_built_in_link(loka_turn_t *turn)
{
    LOKA_TRY(loka_turn_note(turn, loka_name_check(turn->caller, &turn->error)));
    loka_connection_t *connection = find_or_add(turn, turn->caller);
    if (!connection)
        return turn->status;
    LOKA_TRY(accept(turn, connection,
                    !loka_value_is_true(loka_value_get(loka_argument(turn, 0), "sought"))));
    note_face(turn);
    return tell(turn, (loka_call_t){ turn->caller, "loka.face",
                                     terms(turn, connection, or_empty(connection->map),
                                           or_empty(connection->back)),
                                     .answers = true });
}

loka_status_t loka_built_in_face(loka_turn_t *turn)
{
    loka_connection_t *connection = find(turn, turn->caller);
    return connection ? accept(turn, connection, false) : loka_turn_tell_stranger(turn);
}

/* With true, the caller has gone or does not know of the connection, which stands all the same. */
loka_status_t loka_built_in_unlink(loka_turn_t *turn)
{
    loka_connection_t *connection = find(turn, turn->caller);
    if (connection && !loka_value_is_true(loka_argument(turn, 0)))
        drop(turn, connection);
    else if (connection && connection->state == LOKA_PEER_CONNECTED)
        return miss(turn, connection);
    return LOKA_OK;
}

/* ---- What users call ---- */

loka_status_t loka_built_in_connect(loka_turn_t *turn)
{
    loka_value_t peer = loka_argument(turn, 0), map = loka_argument(turn, 1);
    loka_value_t back = loka_argument(turn, 2);
    LOKA_TRY(loka_turn_note(turn, loka_name_check(peer.text, &turn->error)));
    LOKA_TRY(loka_turn_note(turn, loka_map_of_events_check(map, &turn->error)));
    LOKA_TRY(loka_turn_note(turn, loka_map_of_events_check(back, &turn->error)));
    if (!strcmp(peer.text, loka_name(turn)))
        return loka_refuse(turn, "%s hears its own events without a connection", peer.text);
    loka_connection_t *connection = find_or_add(turn, peer.text);
    if (!connection)
        return turn->status;
    note_face(turn);
    /* A renaming that is not given stays, and only this end remembers it while the other is gone.
     */
    if (connection->state >= LOKA_PEER_MISSING) {
        map = map.type == LOKA_VOID ? connection->map : map;
        back = back.type == LOKA_VOID ? connection->back : back;
    }
    loka_connection_t asking = { .sent = connection->sent };
    return tell(turn,
                (loka_call_t){ peer.text, "loka.link", terms(turn, &asking, map, back),
                               "loka.connected", LOKA_LIST_OF(loka_int(loka_defer(turn)), peer) });
}

loka_status_t loka_built_in_connected(loka_turn_t *turn)
{
    loka_value_t context = loka_argument(turn, 1);
    loka_ticket_t ticket = loka_value_int(loka_value_at(context, 0), 0);
    if (!turn->failure)
        return loka_answer(turn, ticket, loka_void());
    loka_connection_t *connection = find(turn, loka_value_text(loka_value_at(context, 1), ""));
    if (connection && connection->state == LOKA_PEER_JOINING)
        drop(turn, connection);
    return loka_answer_error(turn, ticket, turn->failure->status, turn->failure->message);
}

/* The result is whether this end had the connection. */
loka_status_t loka_built_in_disconnect(loka_turn_t *turn)
{
    const char *peer = loka_argument(turn, 0).text;
    LOKA_TRY(loka_turn_note(turn, loka_name_check(peer, &turn->error)));
    loka_connection_t *connection = find(turn, peer);
    if (connection)
        drop(turn, connection);
    return tell(turn, (loka_call_t){
                          peer, "loka.unlink", LOKA_LIST_OF(loka_bool(false)), "loka.disconnected",
                          LOKA_LIST_OF(loka_int(loka_defer(turn)), loka_bool(connection)) });
}

loka_status_t loka_built_in_disconnected(loka_turn_t *turn)
{
    loka_value_t context = loka_argument(turn, 1);
    loka_ticket_t ticket = loka_value_int(loka_value_at(context, 0), 0);
    if (!turn->failure || turn->failure->status == LOKA_NO_ENTITY)
        return loka_answer(turn, ticket, loka_value_at(context, 1));
    return loka_answer_error(turn, ticket, LOKA_UNKNOWN,
                             loka_format(turn,
                                         "the other end has not heard, so disconnect again: %s",
                                         turn->failure->message));
}

loka_value_t loka_turn_describe_connections(loka_turn_t *turn)
{
    static const char *const states[] = { "joining", "connected", "missing", "missing" };
    const loka_wiring_t *wiring = loka_turn_peek_wiring(turn);
    size_t count = wiring ? wiring->count : 0;
    loka_value_t *items = loka_allocate(turn, count * sizeof *items);
    for (size_t i = 0; i < count; i++) {
        const loka_connection_t *connection = &wiring->items[i];
        int64_t received = connection->received < 0 ? 0 : connection->received;
        items[i] =
            loka_value_clone(&turn->realm->arena,
                             LOKA_MAP_OF({ "to", connection->peer },
                                         { "state", loka_text(states[connection->state]) },
                                         { "transient", loka_bool(connection->is_transient) },
                                         { "map", or_empty(connection->map) },
                                         { "back", or_empty(connection->back) },
                                         { "sent", loka_int(connection->sent) },
                                         { "received", loka_int(received - connection->missed) },
                                         { "missed", loka_int(connection->missed) }));
    }
    return loka_list(items, count);
}

loka_status_t loka_built_in_connections(loka_turn_t *turn)
{
    return loka_reply(turn, loka_turn_describe_connections(turn));
}

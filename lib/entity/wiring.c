#include "entity/wiring.h"

#include "base/memory.h"
#include "value/pack.h"

loka_connection_t *loka_wiring_find(const loka_wiring_t *wiring, const char *peer)
{
    for (size_t i = 0; wiring && i < wiring->count; i++)
        if (!strcmp(wiring->items[i].peer.text, peer))
            return &wiring->items[i];
    return NULL;
}

static void free_connections(loka_wiring_t *wiring)
{
    LOKA_EACH (connection, *wiring) {
        loka_value_free(&connection->peer);
        loka_value_free(&connection->map);
        loka_value_free(&connection->back);
        loka_value_free(&connection->wants);
    }
    free(wiring->items);
}

void loka_wiring_assign(loka_wiring_t **wiring, const loka_wiring_t *working)
{
    if (!*wiring)
        *wiring = LOKA_NEW(loka_wiring_t);
    loka_wiring_t old = **wiring, *own = *wiring;
    *own = *working;
    own->has_new_values = false;
    own->items =
        working->has_new_values ? loka_heap_zeroed(own->count * sizeof *own->items + 1) : old.items;
    for (size_t i = 0; i < own->count; i++) {
        loka_connection_t *connection = &own->items[i];
        *connection = working->items[i];
        if (!working->has_new_values)
            continue;
        connection->peer = loka_value_copy(connection->peer);
        connection->map = loka_value_copy(connection->map);
        connection->back = loka_value_copy(connection->back);
        connection->wants = loka_value_copy(connection->wants);
    }
    if (working->has_new_values)
        free_connections(&old);
    if (own->counts.entries != old.counts.entries) {
        own->counts = loka_value_copy(own->counts);
        loka_value_free(&old.counts);
    }
}

void loka_wiring_free(loka_wiring_t *wiring)
{
    if (!wiring)
        return;
    free_connections(wiring);
    loka_value_free(&wiring->counts);
    free(wiring);
}

enum { SENT, RECEIVED, MISSED, STATE, IS_TRANSIENT, PEER, MAP, BACK, WANTS };
enum { FACE_HASH, COUNTS, OWN, CONNECTIONS };

static void pack_connection(loka_buffer_t *out, const loka_connection_t *connection)
{
    loka_pack(out, LOKA_LIST_OF(loka_int(connection->sent), loka_int(connection->received),
                                loka_int(connection->missed), loka_int(connection->state),
                                loka_bool(connection->is_transient), connection->peer,
                                connection->map, connection->back, connection->wants));
}

void loka_wiring_pack(loka_buffer_t *out, const loka_wiring_t *wiring)
{
    loka_pack_list_header(out, CONNECTIONS + 1);
    loka_pack_int(out, wiring->face_hash);
    loka_pack(out, wiring->counts);
    pack_connection(out, &wiring->own);
    loka_pack_list_header(out, wiring->count);
    LOKA_EACH (connection, *wiring)
        pack_connection(out, connection);
}

static loka_connection_t unpack_connection(loka_value_t stored)
{
    return (loka_connection_t){
        loka_value_at(stored, PEER),
        loka_value_at(stored, MAP),
        loka_value_at(stored, BACK),
        loka_value_at(stored, WANTS),
        loka_value_int(loka_value_at(stored, SENT), 0),
        loka_value_int(loka_value_at(stored, RECEIVED), 0),
        loka_value_int(loka_value_at(stored, MISSED), 0),
        (loka_peer_state_t)(loka_value_int(loka_value_at(stored, STATE), 0) & 3),
        loka_value_is_true(loka_value_at(stored, IS_TRANSIENT)),
    };
}

loka_wiring_t loka_wiring_unpack(loka_arena_t *arena, loka_value_t stored)
{
    loka_value_t connections = loka_value_at(stored, CONNECTIONS);
    loka_wiring_t wiring = { LOKA_ARENA_NEW(arena, loka_connection_t, connections.count),
                             .own = unpack_connection(loka_value_at(stored, OWN)),
                             .counts = loka_value_at(stored, COUNTS),
                             .face_hash = loka_value_int(loka_value_at(stored, FACE_HASH), 0),
                             .has_new_values = true };
    for (size_t i = 0; i < connections.count; i++) {
        wiring.items[wiring.count] = unpack_connection(loka_value_at(connections, i));
        wiring.count += wiring.items[wiring.count].peer.type == LOKA_TEXT;
    }
    return wiring;
}

/* An entity's connections. Each end keeps its own half. docs/events.md gives the exchange. */
#ifndef LOKA_ENTITY_WIRING_H
#define LOKA_ENTITY_WIRING_H

#include "base/buffer.h"
#include "entity/face.h"

enum { LOKA_CONNECTIONS_MAX = 1024 };

/* Stored as numbers. */
typedef enum {
    LOKA_PEER_JOINING,
    LOKA_PEER_CONNECTED,
    LOKA_PEER_MISSING,
    LOKA_PEER_SOUGHT, /* Missing, and asked for. */
} loka_peer_state_t;

typedef struct {
    loka_value_t peer;      /* Its name. */
    loka_value_t map, back; /* {OUT: IN}, for this end's events and for the peer's. */
    loka_value_t wants;     /* What the peer consumes, as in a face. */
    int64_t sent, received; /* The last numbers; `received` is -1 until the peer has given one. */
    int64_t missed;
    loka_peer_state_t state;
    bool is_transient;
} loka_connection_t;

/* An entity's owns its values. A turn's working copy borrows them. */
typedef struct loka_wiring {
    loka_connection_t *items;
    size_t count;
    loka_connection_t own; /* Numbers the events that go to the entity's own consumers. */
    loka_value_t counts;   /* {EVENT: NUMBER}, for those that no component declares by name. */
    int64_t face_hash;     /* Of what the peers were last told. */
    double seek_after_s;
    bool has_new_values; /* In a working copy's connections. */
} loka_wiring_t;

/* NULL when there is none. `wiring` may be NULL. */
loka_connection_t *loka_wiring_find(const loka_wiring_t *wiring, const char *peer);
/* Makes `*wiring`, which may be NULL, own a copy of `working`. */
void loka_wiring_assign(loka_wiring_t **wiring, const loka_wiring_t *working);
void loka_wiring_free(loka_wiring_t *wiring);

/* The stored form. What is read borrows from `stored` and `arena`. */
void loka_wiring_pack(loka_buffer_t *out, const loka_wiring_t *wiring);
loka_wiring_t loka_wiring_unpack(loka_arena_t *arena, loka_value_t stored);

#endif

/* A WebSocket client on a plain socket, so that a test decides what is sent and when it is read. */
#ifndef LOKA_TESTS_BRIDGE_PEER_H
#define LOKA_TESTS_BRIDGE_PEER_H

#include "delivery/batch.h"
#include "mirror/replica.h"

typedef struct {
    uint64_t id;
    loka_status_t status;
    loka_value_t value; /* For an error, its message. */
} reply_t;

typedef struct {
    int descriptor;
    loka_buffer_t unread;
    loka_arena_t arena; /* Of the replies. */
    loka_batch_writer_t *calls;
    uint64_t last_id;
    LOKA_ARRAY(reply_t) replies; /* In order of arrival. */

    loka_replica_t *replica; /* Of all that it watches, so watch one environment. */
    bool is_ready;
    int resets;
    LOKA_ARRAY(uint64_t) events; /* Their sequence numbers. */

    bool is_closed;
    int close_code;
    const char *close_reason;
} peer_t;

enum { OPCODE_TEXT = 1, OPCODE_BINARY = 2 };

/* Sends `request` to the port on loopback. Returns the head of the answer, and as much of its body
 * as came with it. */
const char *peer_request(int port, const char *request);
/* A request to open /socket, with those headers, each of which ends in CRLF. */
const char *peer_upgrade(const char *headers);

/* Open, with nothing said yet. */
peer_t *peer_open(int port);
/* Drops the connection. */
void peer_hang_up(peer_t *peer);
void peers_free(void);

/* One message, whose header claims `size` bytes. */
void peer_send(peer_t *peer, int opcode, loka_slice_t payload, size_t size);
/* Adds a call to the next batch, and returns its id. It claims to be from "root", an admin. */
uint64_t peer_add(peer_t *peer, const char *target, const char *method, loka_value_t arguments);
void peer_flush(peer_t *peer);
/* Takes all that has arrived, without waiting. Returns `peer`. */
peer_t *peer_read(peer_t *peer);

reply_t peer_call(peer_t *peer, const char *target, const char *method, loka_value_t arguments);
/* The same, but it must succeed. */
loka_value_t peer_ask(peer_t *peer, const char *target, const char *method, loka_value_t arguments);
/* Returns once it is ready. */
void peer_watch(peer_t *peer, const char *environment);
/* After reading; NULL when it does not see that one. */
const loka_reflection_t *peer_find(peer_t *peer, const char *name);

#endif

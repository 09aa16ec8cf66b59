#include "peer.h"

#include "support/support.h"
#include "value/pack.h"

#include <arpa/inet.h>
#include <errno.h>
#include <unistd.h>

enum { OPCODE_CLOSE = 8, OPCODE_PING = 9, OPCODE_PONG = 10, FINAL = 0x80, MASKED = 0x80 };
enum { SIZE_IN_2_BYTES = 126, SIZE_IN_8_BYTES = 127, READ_SIZE = 64 << 10 };

static LOKA_ARRAY(peer_t *) peers;

static int dial(int port)
{
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* Fixed and small, so that a peer that stops reading is soon felt. */
    setsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &(int){ 2 * READ_SIZE }, sizeof(int));
    struct timeval patience = { TEST_PATIENCE_S };
    setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    struct sockaddr_in address = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
    if (connect(descriptor, (struct sockaddr *)&address, sizeof address) != 0)
        cr_fatal("cannot connect to port %d: %s", port, strerror(errno));
    return descriptor;
}

static const char *exchange(int descriptor, const char *request)
{
    char answer[4096] = "";
    send(descriptor, request, strlen(request), MSG_NOSIGNAL);
    for (size_t size = 0; !strstr(answer, "\r\n\r\n");) {
        ssize_t count = recv(descriptor, answer + size, sizeof answer - 1 - size, 0);
        if (count < 0 && errno == EAGAIN)
            cr_fatal("the bridge neither answers nor closes");
        if (count <= 0)
            break;
        size += (size_t)count;
    }
    return test_format("%s", answer);
}

const char *peer_request(int port, const char *request)
{
    int descriptor = dial(port);
    const char *answer = exchange(descriptor, request);
    close(descriptor);
    return answer;
}

const char *peer_upgrade(const char *headers)
{
    return test_format("GET /socket HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                       "Sec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==\r\n"
                       "Sec-WebSocket-Version: 13\r\n%s\r\n",
                       headers);
}

peer_t *peer_open(int port)
{
    peer_t *peer = LOKA_NEW(peer_t);
    *peer = (peer_t){ dial(port), .calls = loka_batch_writer_new(), .replica = loka_replica_new(),
                      .close_reason = "" };
    LOKA_PUSH(peers, peer);
    TEST_CONTAINS(exchange(peer->descriptor, peer_upgrade("Host: 127.0.0.1\r\n")), " 101 ");
    return peer;
}

void peer_hang_up(peer_t *peer)
{
    shutdown(peer->descriptor, SHUT_RDWR);
}

void peers_free(void)
{
    LOKA_EACH (each, peers) {
        peer_t *peer = *each;
        close(peer->descriptor);
        loka_buffer_free(&peer->unread);
        loka_arena_free(&peer->arena);
        loka_batch_writer_destroy(&peer->calls);
        loka_replica_destroy(&peer->replica);
        free(peer->replies.items);
        free(peer->events.items);
        free(peer);
    }
    free(peers.items);
    memset(&peers, 0, sizeof peers);
}

/* ---- Sending ---- */

void peer_send(peer_t *peer, int opcode, loka_slice_t payload, size_t size)
{
    /* A mask of zeros changes nothing. */
    uint8_t header[14] = { FINAL | (uint8_t)opcode, MASKED | SIZE_IN_8_BYTES };
    size_t width = size < SIZE_IN_2_BYTES ? 0 : (size <= UINT16_MAX ? 2 : 8);
    if (width < 8)
        header[1] = MASKED | (uint8_t)(width ? SIZE_IN_2_BYTES : size);
    for (size_t i = 0; i < width; i++)
        header[1 + width - i] = (uint8_t)(size >> (8 * i));
    send(peer->descriptor, header, 2 + width + 4, MSG_NOSIGNAL | (payload.size ? MSG_MORE : 0));
    send(peer->descriptor, payload.data, payload.size, MSG_NOSIGNAL);
}

uint64_t peer_add(peer_t *peer, const char *target, const char *method, loka_value_t arguments)
{
    loka_buffer_t packed = { 0 };
    if (arguments.type != LOKA_VOID)
        loka_pack(&packed, arguments);
    loka_request_t request = { target,
                               loka_word(method),
                               "root",
                               loka_buffer_slice(&packed),
                               LOKA_ADMIN,
                               .timeout_ms = TEST_PATIENCE_S * 1000,
                               .origin.id = ++peer->last_id };
    loka_batch_add_call(peer->calls, &request, true);
    loka_buffer_free(&packed);
    return peer->last_id;
}

void peer_flush(peer_t *peer)
{
    loka_buffer_t batch = { 0 };
    loka_batch_finish(peer->calls, NULL, &batch);
    peer_send(peer, OPCODE_BINARY, loka_buffer_slice(&batch), batch.size);
    loka_buffer_free(&batch);
}

/* ---- Reading ---- */

static void on_reply(void *context, uint64_t id, loka_status_t status, loka_slice_t bytes)
{
    peer_t *peer = context;
    reply_t reply = { id, status };
    bytes.data = loka_arena_copy(&peer->arena, bytes.data, bytes.size);
    if (loka_unpack(&peer->arena, bytes, &reply.value, NULL) != LOKA_OK)
        cr_fatal("the bridge sent a malformed value");
    LOKA_PUSH(peer->replies, reply);
}

static void on_frame(void *context, loka_slice_t bytes)
{
    peer_t *peer = context;
    loka_arena_t arena = { 0 };
    const Loka__V1__Frame *frame = loka_frame_decode(&arena, bytes);
    if (!frame || (!frame->reset && !peer->is_ready)) {
        cr_fatal("the bridge sent a frame that is malformed, or follows nothing");
        return;
    }
    loka_replica_apply(peer->replica, frame);
    peer->resets += frame->reset;
    peer->is_ready |= frame->ready;
    for (size_t i = 0; i < frame->n_events; i++)
        LOKA_PUSH(peer->events, frame->events[i]->sequence);
    loka_arena_free(&arena);
}

static void take_message(peer_t *peer, int opcode, const uint8_t *payload, size_t size)
{
    if (opcode == OPCODE_PING) {
        peer_send(peer, OPCODE_PONG, (loka_slice_t){ payload, size }, size);
    } else if (opcode == OPCODE_CLOSE && size >= 2) {
        peer->is_closed = true;
        peer->close_code = payload[0] << 8 | payload[1];
        peer->close_reason = loka_arena_copy(&peer->arena, payload + 2, size - 2);
    } else if (opcode == OPCODE_BINARY) {
        loka_arena_t arena = { 0 };
        const Loka__V1__Batch *batch = loka_batch_decode(&arena, (loka_slice_t){ payload, size });
        if (!batch)
            cr_fatal("the bridge sent a malformed batch");
        loka_batch_read(&arena, batch, 0, &(loka_batch_reader_t){ peer, NULL, on_reply, on_frame });
        loka_arena_free(&arena);
    }
}

/* Returns how many bytes made a whole message, or 0. */
static size_t take_one(peer_t *peer, const uint8_t *bytes, size_t count)
{
    if (count < 2)
        return 0;
    size_t width = bytes[1] < SIZE_IN_2_BYTES ? 0 : (bytes[1] == SIZE_IN_2_BYTES ? 2 : 8);
    size_t size = width ? 0 : bytes[1];
    for (size_t i = 0; i < width && 2 + i < count; i++)
        size = size << 8 | bytes[2 + i];
    if (count < 2 + width + size)
        return 0;
    take_message(peer, bytes[0] & ~FINAL, bytes + 2 + width, size);
    return 2 + width + size;
}

peer_t *peer_read(peer_t *peer)
{
    loka_buffer_t *unread = &peer->unread;
    ssize_t count = 1;
    while (count > 0) {
        uint8_t bytes[READ_SIZE];
        count = recv(peer->descriptor, bytes, sizeof bytes, MSG_DONTWAIT);
        peer->is_closed |= count == 0 || (count < 0 && errno != EAGAIN);
        loka_buffer_append(unread, bytes, count > 0 ? (size_t)count : 0);
    }
    for (size_t taken; (taken = take_one(peer, unread->data, unread->size));) {
        unread->size -= taken;
        memmove(unread->data, unread->data + taken, unread->size);
    }
    return peer;
}

static const reply_t *find_reply(const peer_t *peer, uint64_t id)
{
    LOKA_EACH (reply, peer->replies)
        if (reply->id == id)
            return reply;
    if (peer->is_closed)
        cr_fatal("the bridge closed the connection: %s", peer->close_reason);
    return NULL;
}

reply_t peer_call(peer_t *peer, const char *target, const char *method, loka_value_t arguments)
{
    uint64_t id = peer_add(peer, target, method, arguments);
    peer_flush(peer);
    const reply_t *reply;
    TEST_WAIT_UNTIL((reply = find_reply(peer_read(peer), id)));
    return *reply;
}

loka_value_t peer_ask(peer_t *peer, const char *target, const char *method, loka_value_t arguments)
{
    reply_t reply = peer_call(peer, target, method, arguments);
    cr_assert(reply.status == LOKA_OK, "%s %s: %s", target, method,
              loka_value_text(reply.value, ""));
    return reply.value;
}

void peer_watch(peer_t *peer, const char *environment)
{
    int resets = peer->resets;
    peer_ask(peer, "/bridge", "watch", LOKA_LIST_OF(loka_text(environment)));
    TEST_WAIT_UNTIL(peer_read(peer)->resets > resets && peer->is_ready);
}

const loka_reflection_t *peer_find(peer_t *peer, const char *name)
{
    return loka_replica_find(peer_read(peer)->replica, name);
}

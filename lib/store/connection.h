/* One connection to Redis: libuv moves the bytes, and hiredis reads them.
 *
 * hiredis 0.14's own asynchronous context would block the loop to resolve a name, and its libuv
 * adapter never reports a refused connection. */
#ifndef LOKA_STORE_CONNECTION_H
#define LOKA_STORE_CONNECTION_H

#include "store/dialect.h"

#include <uv.h>

typedef struct loka_connection loka_connection_t;

/* Each comes from the loop, and may destroy the connection. `on_lost` must. */
typedef struct {
    uv_loop_t *loop;
    const loka_redis_address_t *address;
    size_t attempt; /* Picks among the addresses of a name that has several. */
    void (*on_open)(void *context);
    void (*on_input)(void *context); /* Any bytes at all. */
    void (*on_reply)(void *context, const redisReply *reply);
    void (*on_lost)(void *context, const char *cause);
    void *context;
} loka_connection_options_t;

loka_connection_t *loka_connection_new(const loka_connection_options_t *options);
void loka_connection_destroy(loka_connection_t **connection);

/* Once it is open. Takes the bytes, and leaves `commands` empty. */
void loka_connection_send(loka_connection_t *connection, loka_buffer_t *commands);

#endif

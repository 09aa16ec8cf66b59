/* One client's connection, whether it is a WebSocket or a ZeroMQ link. */
#ifndef LOKA_BRIDGE_CONNECTION_H
#define LOKA_BRIDGE_CONNECTION_H

#include "base/buffer.h"

#include <loka/value.h>

/* In one batch from a client. */
enum { BATCH_BYTES_MAX = LOKA_VALUE_MAX + (512 << 10), BATCH_CALLS_MAX = 4096 };

typedef struct connection connection_t;

/* None of these calls back before it returns. */
typedef struct {
    void (*reply)(connection_t *connection, uint64_t id, loka_status_t status, loka_slice_t value);
    void (*push)(connection_t *connection, loka_slice_t frame);
    /* Bytes that it has been given and has not got rid of. */
    size_t (*backlog)(const connection_t *connection);
    void (*pause)(connection_t *connection, bool paused);
    /* Its session ends at the next run. `reason` is a literal of at most 123 bytes. */
    void (*cut)(connection_t *connection, const char *reason);
} connection_type_t;

struct connection {
    const connection_type_t *type;
    size_t allowance; /* Backlog that is no sign of slowness: whole environments on their way. */
    bool is_cut;
};

static inline size_t connection_backlog(const connection_t *connection)
{
    return connection->type->backlog(connection);
}

static inline void connection_cut(connection_t *connection, const char *reason)
{
    if (!connection->is_cut)
        connection->type->cut(connection, reason);
    connection->is_cut = true;
}

#endif

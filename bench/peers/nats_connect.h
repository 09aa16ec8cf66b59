/* How both ends connect to NATS. */
#ifndef LOKA_BENCH_PEERS_NATS_CONNECT_H
#define LOKA_BENCH_PEERS_NATS_CONNECT_H

#include <nats/nats.h>

static inline natsStatus nats_connect(natsConnection **connection, const char *url,
                                      int buffer_bytes)
{
    natsOptions *options;
    natsStatus status = natsOptions_Create(&options);
    if (status != NATS_OK)
        return status;
    natsOptions_SetURL(options, url);
    natsOptions_SetIOBufSize(options, buffer_bytes);
    status = natsConnection_Connect(connection, options);
    natsOptions_Destroy(options);
    return status;
}

#endif

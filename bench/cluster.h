/* A cluster as it runs across hosts, but on loopback: separate processes, TCP and CURVE. */
#ifndef LOKA_BENCH_CLUSTER_H
#define LOKA_BENCH_CLUSTER_H

#include "harness.h"

#include <loka/client.h>

enum { CLUSTER_NODES_MAX = 8 };

typedef struct {
    loka_client_t *client; /* For the caller to destroy. */
    bench_process_t *nodes[CLUSTER_NODES_MAX];
    const char *node_ids[CLUSTER_NODES_MAX];
} cluster_t;

/* A Redis that syncs every write, on the round's folder, behind bench_password(). Gives its port.
 */
int cluster_start_redis(void);
/* Redis, naming and nodes, on whatever the round's folder holds. Returns when all is ready. */
cluster_t cluster_start(size_t nodes);
loka_client_t *cluster_connect(void);
/* A call that must succeed. The result is for loka_value_free. */
loka_value_t cluster_ask(loka_client_t *client, const char *name, const char *method,
                         loka_value_t arguments);

#endif

/* A cluster with no supervisor, so that what a test kills stays dead until the test starts it.
 * With LOKA_TEST_LOGS set, each service's log is printed when it ends. */
#ifndef LOKA_TESTS_RIG_CLUSTER_H
#define LOKA_TESTS_RIG_CLUSTER_H

#include "rig/client.h"

#include <signal.h>

enum { NAMING_MAX = 3, NODES_MAX = 4 };

typedef struct {
    const char *program, *slot;
    test_process_t process; /* Its pid is 0 unless it has been launched and not reaped. */
    const char *address;    /* To talk over TCP, from inside `network`; otherwise NULL. */
    int network;            /* A network namespace's descriptor. */
} service_t;

extern struct cluster {
    service_t redis, naming[NAMING_MAX], nodes[NODES_MAX];
} cluster;

/* Starts Redis and that many of the others, and waits until all is ready. Addresses, if any, are
 * given beforehand. */
void cluster_start(int naming, int nodes);
/* A suite's `.fini`. */
void cluster_end(void);
/* Until that many nodes, and no others, share the virtual servers. */
void cluster_await(int nodes);
/* The sum of a figure in the nodes' reports, such as "entities". */
int64_t cluster_total(const char *figure);

void service_launch(service_t *service);
void service_signal(const service_t *service, int signal);
/* Waits for it to end, after `signal` unless that is 0. */
test_result_t service_reap(service_t *service, int signal);
/* Its entry in naming's status; void when it is not a member. */
loka_value_t service_status(const service_t *service);
/* Waits until it is a member. */
const char *service_id(const service_t *service);
service_t *node_of(const char *entity);

/* What redis-cli prints. */
#define REDIS(...) test_output(TEST_WORDS("redis-cli", "-s", redis_socket(), __VA_ARGS__))
/* Of this cluster, or else of the one that `loka up` runs. */
const char *redis_socket(void);

#endif

/* Mirrors the environments that this process wants, from every node's stream. One thread. */
#ifndef LOKA_CLUSTER_FOLLOWER_H
#define LOKA_CLUSTER_FOLLOWER_H

#include "delivery/courier.h"
#include "mirror/replica.h"

typedef struct loka_follower loka_follower_t;

typedef struct {
    const loka_network_t *network;
    loka_courier_t *courier;
    void *context;
    /* Optional. Runs inside loka_follower_run, and may open and close environments. */
    void (*on_ready)(void *context, const char *environment);
} loka_follower_options_t;

loka_follower_t *loka_follower_new(const loka_follower_options_t *options);
/* Before or after the courier; it uses neither that nor the network. */
void loka_follower_destroy(loka_follower_t **follower);

/* Copies what it needs. A version that it already has changes nothing. */
void loka_follower_set_table(loka_follower_t *follower, const loka_table_t *table);

/* Counted. A mirror that nobody has open goes at the next run. */
void loka_follower_open(loka_follower_t *follower, const char *environment);
void loka_follower_close(loka_follower_t *follower, const char *environment);

void loka_follower_take_frame(loka_follower_t *follower, loka_slice_t frame);
/* After each group of inputs, and before the courier runs, since it makes calls. Returns the steady
 * time by which to run again. */
double loka_follower_run(loka_follower_t *follower, double now_s);

/* Once true, it stays so while the environment is open. */
bool loka_follower_is_ready(const loka_follower_t *follower, const char *environment);
/* Ready, and not checking itself against the nodes just now. */
bool loka_follower_is_settled(const loka_follower_t *follower, const char *environment);
/* These are NULL unless it is open, and last until it is closed. */
loka_replica_t *loka_follower_replica(const loka_follower_t *follower, const char *environment);
const loka_senses_t *loka_follower_senses(const loka_follower_t *follower, const char *environment);

#endif

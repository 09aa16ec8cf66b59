/* A whole cluster in one thread, on simulated time and a seeded bad network.
 *
 * The nodes, naming instances, couriers and mirrors are the real ones, and their Redis calls run
 * the shipped functions in a real Redis. The same seed gives the same run. */
#ifndef LOKA_TESTS_SIM_H
#define LOKA_TESTS_SIM_H

#include "base/map.h"
#include "base/memory.h"
#include "cluster/follower.h"
#include "cluster/naming.h"
#include "cluster/node.h"
#include "store/redis.h"

#include <hiredis/hiredis.h>

/* Each process has a slot, whose endpoint the next one there takes over. */
enum { NODES = 5, NAMINGS = 2, CLIENTS = 2, FIRST_NAMING = NODES, FIRST_CLIENT = NODES + NAMINGS };
enum { SLOTS = FIRST_CLIENT + CLIENTS, ROOMS = 2 };
enum { SIM_GAP = UINT16_MAX };

typedef struct sim sim_t;

typedef struct {
    sim_t *sim;
    int slot;
    uint32_t life; /* Rises when it ends, so that nothing meant for it reaches the next. */
    bool is_running, is_leaving, has_ended;
    double due_s, paused_until_s, cut_off_until_s, storeless_until_s, restart_at_s;
    double store_free_at_s, reply_free_at_s;
    loka_machine_t machine;
    loka_network_t network;
    loka_store_t store;
    loka_value_t details;
    bool follows[NODES], subscribes[ROOMS], is_fed[NODES][ROOMS], is_subscribed_to[ROOMS];

    loka_node_t *node;
    loka_naming_t *naming;
    loka_pool_t pool;
    loka_courier_t *courier;
    loka_follower_t *follower;
} process_t;

typedef struct happening happening_t;
typedef struct history history_t;

typedef struct {
    loka_redis_blocking_t *functions;
    redisContext *commands;
} sim_redis_t;

struct sim {
    uint64_t seed, random, order, fingerprint;
    double now_s, redis_down_until_s, harm_until_s, reply_loss;
    bool is_calm; /* No crash, pause or partition, so no call may fail. */
    sim_redis_t redis;
    process_t processes[SLOTS];
    LOKA_ARRAY(happening_t *) future;
    loka_map_t links;
    double wire_free_at_s[2][SLOTS][SLOTS], wire_broken_until_s[SLOTS][SLOTS];
    history_t *history;
    char failure[512]; /* The first broken promise. */
};

extern const char *const sim_rooms[ROOMS];
extern const loka_component_t sim_ledger_component;

/* ---- sim.c ---- */
sim_t *sim_new(sim_redis_t redis, uint64_t seed);
void sim_destroy(sim_t **sim);
void sim_advance(sim_t *sim, double seconds);
double sim_between(sim_t *sim, double least, double most);
int sim_pick(sim_t *sim, int count);
LOKA_PRINTF(2) void sim_fail(sim_t *sim, const char *format, ...);
void sim_start(sim_t *sim, int slot);
void sim_crash(process_t *process);
void sim_leave(process_t *process);
/* Tells it the time, before an input; it runs afterwards. */
void sim_wake(process_t *process);

/* ---- network.c ---- */
void sim_wire_up(process_t *process);
double sim_next_happening(const sim_t *sim);
void sim_deliver_next(sim_t *sim);
void sim_connect_streams(sim_t *sim);
void sim_free_network(sim_t *sim);

/* ---- faults.c ---- */
void sim_inject_fault(sim_t *sim);
void sim_heal(sim_t *sim);

/* ---- workload.c: the callers ---- */
void sim_start_client(process_t *process);
void sim_create_world(sim_t *sim);
void sim_make_calls(sim_t *sim);
void sim_migrate_one(sim_t *sim);
void sim_finish(sim_t *sim);

#endif

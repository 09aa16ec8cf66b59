/* What naming's files share. */
#ifndef LOKA_CLUSTER_NAMING_STATE_H
#define LOKA_CLUSTER_NAMING_STATE_H

#include "base/log.h"
#include "base/map.h"
#include "base/memory.h"
#include "cluster/naming.h"
#include "delivery/desk.h"
#include "delivery/table.h"
#include "value/check.h"
#include "value/pack.h"

typedef struct query query_t;

/* A request that Redis has not answered yet. */
struct query {
    query_t *next;
    void (*on_reply)(loka_naming_t *naming, query_t *query, loka_value_t reply);
    void (*on_fault)(loka_naming_t *naming, query_t *query);
    loka_origin_t origin;
    uint32_t timeout_ms;
    loka_queue_t calls; /* For a look-up of many names. */
};

/* A caller that waits for what a poll will bring. */
typedef struct {
    enum { FOR_TABLE, FOR_STATUS, FOR_SETTLING } what;
    loka_origin_t origin;
    uint64_t poll; /* The first that is recent enough. */
    uint64_t table, catalogue;
    bool knows_catalogue;
    double due_s;
} waiter_t;

typedef struct {
    uint32_t epoch;
    int64_t count;
    double silent_s; /* Counted in successful polls only, so a stalled Redis kills nobody. */
    uint64_t poll;
    loka_value_t report;
} lease_t;

struct loka_naming {
    loka_naming_options_t options;
    loka_machine_t machine;
    double now_s, leave_by_s;
    bool is_leaving, has_left, has_ended;
    loka_pool_t pool;
    loka_desk_t *desk;
    loka_arena_t arena;
    loka_buffer_t packed;
    query_t *first_query, *last_query;
    size_t query_count;

    uint32_t epoch;
    double announce_at_s, poll_at_s, polled_at_s, waiters_at_s;
    bool is_announcing, is_polling, is_recovering;
    uint64_t polls_begun, last_poll;
    loka_table_t *table;
    loka_value_t table_value;
    uint64_t catalogue;
    loka_map_t leases;
    LOKA_ARRAY(waiter_t) waiters;

    loka_names_t addresses;
    loka_queue_t lookups;
};

/* `request` is packed for the function, and `extra` passed as it is. */
void naming_query(loka_naming_t *naming, const char *function, loka_value_t request,
                  loka_slice_t extra, query_t query);
/* Sends the caller back, to ask again until its deadline. */
void naming_bounce(loka_naming_t *naming, query_t *query);

/* ---- naming_methods.c ---- */
void naming_take_call(void *naming, const loka_request_t *request);

/* ---- naming_names.c ---- */
void naming_find(loka_naming_t *naming, const loka_request_t *request, loka_value_t arguments);
void naming_send_lookups(loka_naming_t *naming);
void naming_forget_addresses(loka_naming_t *naming);

/* ---- naming_members.c ---- */
/* Returns the number of a poll that has not begun yet. */
uint64_t naming_poll_soon(loka_naming_t *naming);
double naming_run_members(loka_naming_t *naming);
void naming_free_members(loka_naming_t *naming);

/* ---- naming_waiters.c ---- */
void naming_serve_waiters(loka_naming_t *naming);

#endif

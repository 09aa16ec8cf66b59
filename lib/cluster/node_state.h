/* What a node's files share.
 *
 * Commits are numbered, and one is in flight at a time while the next is open. Each entity and each
 * message `needs` the commit that holds the last change that it depends on, and nothing leaves the
 * node until that is stored. */
#ifndef LOKA_CLUSTER_NODE_STATE_H
#define LOKA_CLUSTER_NODE_STATE_H

#include "base/log.h"
#include "base/map.h"
#include "base/memory.h"
#include "cluster/follower.h"
#include "cluster/node.h"
#include "delivery/desk.h"
#include "delivery/tap.h"
#include "entity/realm.h"
#include "value/pack.h"

/* The node's side of an entity. */
typedef struct resident {
    uint64_t id; /* 0 until its creation is stored. */
    uint64_t placement, needs;
    uint64_t unpublished_parts;
    struct resident *next, *previous; /* On its virtual server. */
    uint32_t unaccounted;             /* Its calls that may yet come back. */
    uint32_t heat;                    /* Turns, for the balancer. */
    uint16_t server;
    uint8_t ticks_to_rest;
    bool is_gone : 1, is_migrating : 1, is_shelved : 1;
    bool is_dirty : 1;    /* Goes into the open commit. */
    bool is_stale : 1;    /* Has live changes that can wait. */
    bool is_unfolded : 1; /* Newer in the journal than in the checkpoint. */
    bool has_entered : 1, has_lent : 1;
    bool is_listed : 1, has_held_update : 1; /* With the publisher. */
    bool shows_whole : 1, shows_body : 1, shows_pose : 1;
} resident_t;

static inline resident_t *resident_of(const loka_entity_t *entity)
{
    return (resident_t *)entity->own;
}

static inline loka_entity_t *entity_of(const resident_t *resident)
{
    return (loka_entity_t *)((char *)resident - offsetof(loka_entity_t, own));
}

typedef enum {
    SERVER_ABSENT,
    SERVER_WANTED, /* Ours by the table, and not loaded yet. */
    SERVER_SERVING,
    SERVER_LEAVING,  /* Its entities hold their new calls, until the old are accounted for. */
    SERVER_RELEASED, /* In the commit in flight. */
    SERVER_STATES,
} server_state_t;

typedef struct {
    server_state_t state;
    uint64_t placement;
    resident_t *first;
    size_t count;
} server_t;

typedef LOKA_ARRAY(uint64_t) ids_t;

typedef struct {
    loka_entity_t *entity;
    loka_origin_t origin;
    bool is_restored;
} birth_t;

typedef struct {
    uint64_t entity;
    uint32_t to;
    loka_ticket_t ticket;
} move_t;

typedef struct {
    uint32_t server;
    uint64_t placement;
    char *cause;
} damage_t;

/* What a commit does besides storing states, and needs to hear back about. */
typedef struct {
    LOKA_ARRAY(birth_t) births;
    LOKA_ARRAY(move_t) moves;
    LOKA_ARRAY(damage_t) damaged;
    loka_queue_t outbox;
    bool has_departures, is_leaving, is_last;
} errands_t;

/* A list in a commit's request, which is left out when it is empty. */
typedef struct {
    loka_buffer_t items;
    size_t count;
} column_t;

enum { DESTROYS, CREATES, ENTERS, LENDINGS, DAMAGED, FOLDED, MOVES, RELEASES, LOADS, COLUMNS };

typedef struct {
    uint64_t open, committed;
    bool is_in_flight, is_wanted, is_last;
    double sent_at_s, retry_at_s, latency_s;
    errands_t errands, flying;
    column_t columns[COLUMNS];
    loka_buffer_t request, journal, record;

    ids_t dirty, stale;
    double stale_at_s;
    LOKA_ARRAY(loka_entity_t *) destroyed;
    uint64_t last_destruction; /* The commit that holds it. */

    ids_t unfolded, folding;
    size_t journal_bytes, journal_records, records_to_trim;
    double fold_at_s;
} ledger_t;

typedef struct {
    loka_names_t streams;
    LOKA_ARRAY(struct stream *) filled;
    ids_t changed;
    uint64_t frames; /* On all streams, so that a new one never repeats a number. */
    double tick_at_s, beat_at_s;
    uint64_t announced_horizon;
    loka_queue_t snapshot_requests;
    loka_buffer_t parts, piece, frame;
} publisher_t;

typedef struct {
    uint64_t serial;
    loka_filter_t filter;
} tap_entry_t;

typedef struct {
    uint64_t id, sequence;
    LOKA_ARRAY(tap_entry_t) entries;
    loka_buffer_t frame;
    bool is_connected, owes_state;
} tap_t;

typedef struct {
    LOKA_ARRAY(tap_t) all;
    size_t pose_filters;
    uint64_t frames; /* To all taps, so that a new one never repeats a number. */
    double beat_at_s;
    loka_buffer_t packed;
} taps_t;

typedef enum { JOINING, SERVING, LEAVING, CLOSING, ENDED } phase_t;

struct loka_node {
    loka_node_options_t options;
    loka_machine_t machine;
    loka_time_t now;
    phase_t phase;
    bool wants_to_leave;
    double phase_since_s, empty_since_s, chores_at_s;
    uint32_t epoch, newest_epoch; /* Its own, and the greatest that a table has listed. */

    loka_pool_t pool;
    loka_arena_t arena, news;
    loka_buffer_t packed;
    loka_realm_t *realm;
    loka_desk_t *desk;
    loka_courier_t *courier;
    loka_follower_t *follower;

    loka_map_t entities;
    loka_names_t names;
    server_t servers[LOKA_SERVERS];
    size_t server_counts[SERVER_STATES], next_server;
    uint64_t seen, horizon, departure; /* Placements; see stream.proto. */

    loka_map_t parked; /* By entity: calls that can neither run nor be sent back yet. */
    size_t parked_count;
    bool parked_may_move;
    loka_map_t deferred; /* By ticket. */
    loka_queue_t answers, recalled;
    size_t held_bytes;
    uint64_t cause; /* What the turn that is running depends on, beyond its own entity. */
    uint64_t result_hash;
    LOKA_ARRAY(loka_origin_t) drainers;
    size_t asking; /* Its own calls that someone's answer depends on. */

    ledger_t ledger;
    publisher_t publisher;
    taps_t taps;

    uint64_t catalogue;
    loka_names_t modules;
    LOKA_ARRAY(const loka_component_t *) retired;
    loka_names_t sensed;
    LOKA_ARRAY(struct running_job {
        loka_job_t *job;
        double fraction;
    })
    jobs;

    double load, hot_since_s, balance_at_s, report_at_s, quiet_until_s;
    uint64_t turns, migrations, reported;
};

/* What can wait for the next commit does so from here on, so that no request is too large for
 * Redis. */
static inline bool node_commit_is_full(const loka_node_t *node)
{
    const column_t *columns = node->ledger.columns;
    return columns[FOLDED].items.size + columns[CREATES].items.size + columns[MOVES].items.size >=
           32 << 20;
}

static inline loka_entity_t *node_find(const loka_node_t *node, uint64_t id)
{
    return loka_map_get(&node->entities, id);
}

static inline uint64_t node_placement(const loka_node_t *node, const resident_t *resident)
{
    uint64_t server = node->servers[resident->server].placement;
    return resident->placement > server ? resident->placement : server;
}

static inline size_t node_count_servers(const loka_node_t *node, server_state_t state)
{
    return node->server_counts[state];
}

/* Asks for the open commit to go as soon as it can, and returns its number. */
static inline uint64_t node_want_commit(loka_node_t *node)
{
    node->ledger.is_wanted = true;
    return node->ledger.open;
}

/* ---- node_calls.c: calls in, replies out ---- */
void node_take_call(void *node, const loka_request_t *request);
void node_resume_parked(loka_node_t *node);
void node_reply(loka_node_t *node, loka_origin_t origin, loka_status_t status, loka_slice_t value,
                uint64_t needs);
LOKA_PRINTF(4)
void node_reply_error(loka_node_t *node, loka_origin_t origin, loka_status_t status,
                      const char *format, ...);
void node_defer(loka_node_t *node, const loka_entity_t *entity, loka_ticket_t ticket,
                const loka_request_t *request);
void node_answer(loka_node_t *node, uint64_t ticket, loka_status_t status, loka_slice_t value);
void node_expire_deferred(loka_node_t *node);
void node_free_calls(loka_node_t *node);

/* ---- node_methods.c: the node's own methods ---- */
void node_serve(loka_node_t *node, const loka_request_t *request);
void node_finish_birth(loka_node_t *node, birth_t birth, uint64_t id);

/* ---- node_outbox.c: what turns do ---- */
void node_on_turn(void *node, loka_entity_t *entity, loka_outcome_t *outcome);
bool node_has_room(void *node, const loka_entity_t *entity, loka_message_kind_t kind, size_t count);
size_t node_backlog(const loka_entity_t *entity);
bool node_outbox_is_full(const loka_node_t *node);
/* Lets the message out now, or when the commit that it needs is stored. */
void node_post(loka_node_t *node, loka_message_t *message);
void node_release(loka_node_t *node, loka_queue_t *outbox);
void node_send_unsent(loka_node_t *node, loka_entity_t *entity);
void node_on_accounted(void *node, const loka_message_t *call);
void node_on_outcome(void *node, const loka_message_t *call, loka_status_t status,
                     loka_slice_t value);
void node_give_result(loka_node_t *node, uint64_t id, const char *name, uint64_t ticket,
                      loka_status_t status, loka_slice_t value);
void node_recall(loka_node_t *node);

/* ---- node_residents.c: entities coming and going ---- */
void node_admit(loka_node_t *node, loka_entity_t *entity, uint64_t id, uint32_t server,
                uint64_t placement);
void node_load(loka_node_t *node, uint32_t server, uint64_t placement, loka_slice_t stored);
/* Takes it out of the node's indexes; it still has to be freed. */
void node_evict(loka_node_t *node, loka_entity_t *entity);
void node_destroy_entity(loka_node_t *node, loka_entity_t *entity);
/* Its id and record, as Redis keeps them. Holds until the next. */
loka_slice_t node_stored_form(loka_node_t *node, loka_entity_t *entity);
void node_follow_senses(loka_node_t *node, loka_environment_t *environment);
void node_on_mirror_ready(void *node, const char *environment);
void node_drop_unused_senses(loka_node_t *node);

/* ---- node_commit.c, node_news.c: to Redis and back ---- */
void node_mark_dirty(loka_node_t *node, resident_t *resident);
void node_mark_stale(loka_node_t *node, resident_t *resident);
void node_add_row(loka_node_t *node, int column, loka_value_t row);
void node_fold(loka_node_t *node, loka_entity_t *entity);
double node_run_ledger(loka_node_t *node);
void node_free_ledger(loka_node_t *node);
void node_end(loka_node_t *node, bool is_clean);

/* ---- node_handover.c, node_balancer.c: entities and servers changing hands ---- */
void node_follow_table(void *node, const loka_table_t *table);
void node_migrate(loka_node_t *node, loka_entity_t *entity, uint32_t to, loka_ticket_t ticket);
void node_finish_move(loka_node_t *node, move_t move, uint32_t owner);
void node_add_handovers(loka_node_t *node);
void node_set_server(loka_node_t *node, uint32_t server, server_state_t state);
void node_balance(loka_node_t *node);

/* ---- node_catalogue.c, node_jobs.c ---- */
void node_apply_shelves(loka_node_t *node, loka_value_t shelves);
void node_unload_retired(loka_node_t *node);
void node_free_modules(loka_node_t *node);
void node_start_job(loka_node_t *node, loka_message_t *message);
void node_tend_jobs(loka_node_t *node);

/* ---- node_publisher.c ---- */
void node_on_subscription(void *node, loka_slice_t topic, bool wanted);
void node_link_stream(loka_node_t *node, loka_environment_t *environment);
void node_publish_changes(loka_node_t *node, loka_entity_t *entity, const loka_changes_t *changes);
/* Now, not at the tick. */
void node_publish_at_once(loka_node_t *node, loka_entity_t *entity);
void node_publish_removal(loka_node_t *node, loka_entity_t *entity, const loka_environment_t *from);
/* An update or an event whose commit is stored. */
void node_publish(loka_node_t *node, const loka_message_t *message);
void node_send_snapshot(loka_node_t *node, const loka_request_t *request, const char *environment);
double node_run_publisher(loka_node_t *node);
void node_free_publisher(loka_node_t *node);

/* ---- node_taps.c. An event whose `request.stream` is set is a pose, for taps alone. ---- */
void node_on_tap_subscription(loka_node_t *node, loka_slice_t topic, bool wanted);
bool node_is_tapped(const loka_node_t *node, const char *environment);
/* An event whose commit is stored, or one that is being dropped. */
void node_tap_event(loka_node_t *node, const loka_message_t *message);
void node_tap_loss(loka_node_t *node, const loka_message_t *message);
void node_tap_pose(loka_node_t *node, const loka_entity_t *entity);
void node_tap_mark(loka_node_t *node, loka_value_t text);
double node_run_taps(loka_node_t *node);
void node_free_taps(loka_node_t *node);

#endif

/* The entities of one process, and the turns that they take. No I/O and no clock; one thread.
 *
 * Its host, a node or the test kit, hands it calls, results and the time, and takes what each turn
 * did. None of these functions may be called from `on_turn`, except those that only read. */
#ifndef LOKA_ENTITY_REALM_H
#define LOKA_ENTITY_REALM_H

#include "base/time.h"
#include "entity/library.h"
#include "entity/surroundings.h"
#include "value/message.h"

typedef struct loka_realm loka_realm_t;
typedef struct loka_entity loka_entity_t;

/* Lives as long as the realm. The one named "" holds the entities that are in none. */
typedef struct {
    const char *name;
    bool exists;
    loka_value_t lending; /* {enforce, imbue} */
    uint64_t version;
    loka_entity_t *first; /* Its members here. */
    size_t sensing;       /* How many of them need `senses`. */

    /* The host sets these. */
    const loka_senses_t *senses; /* Once it mirrors the environment. */
    bool is_watched;             /* Events are only made while someone listens. */
    void *own;
} loka_environment_t;

struct loka_entity {
    const char *name;
    struct loka_composition *composition;
    char *state;
    loka_environment_t *environment;
    loka_entity_t *next, *previous; /* In the environment. */
    struct loka_business *business; /* NULL while it has no timers, calls or connections. */
    const char *kind;
    bool is_transient, is_environment;
    bool is_paused;         /* Set by the host: its timers wait. */
    _Alignas(8) char own[]; /* `own_size` zeroed bytes for the host. */
};

typedef struct {
    bool durable;          /* Must be stored before anything that follows from it leaves. */
    bool live;             /* Live attributes or timers, which may be stored later. */
    bool pose, body;       /* Position or rotation; parent, scale or size. */
    bool structure;        /* Its components, or its environment. */
    bool lending;          /* What this environment lends. */
    uint64_t shared_parts; /* A bit for each part whose other shared attributes changed. */
} loka_changes_t;

/* What a turn did. Failed turns are not reported. */
typedef struct {
    loka_changes_t changes;
    loka_environment_t *left; /* When it has entered another. */
    /* Calls, answers, events and jobs, in order. The host takes them all. A call's `ticket` is 0
     * unless a result is wanted; a job's never is. */
    loka_queue_t effects;
    const loka_request_t *request; /* When the turn was a call. */
    loka_ticket_t deferred;        /* When that call is left waiting. */
    const char *migrate_to;        /* A node's id. The host answers `deferred`. */
    bool is_destroyed, is_shelved; /* The host frees it, outside the callback. */
} loka_outcome_t;

typedef struct {
    const loka_component_t *const *stock; /* Ends with NULL. */
    loka_pool_t *pool;
    uint64_t seed;
    size_t own_size;
    loka_activity_t *activity; /* Optional. */
    void *context;
    void (*on_turn)(void *context, loka_entity_t *entity, loka_outcome_t *outcome);
    /* Optional: whether the entity may have this many more calls, or jobs, under way. */
    bool (*has_room)(void *context, const loka_entity_t *entity, loka_message_kind_t kind,
                     size_t count);
    /* Optional: how many of its calls and events have yet to arrive. */
    size_t (*backlog)(const loka_entity_t *entity);
} loka_realm_options_t;

loka_realm_t *loka_realm_new(const loka_realm_options_t *options);
/* Frees every entity too. */
void loka_realm_destroy(loka_realm_t **realm);

/* The epoch makes this realm's tickets unique, and names its node. */
void loka_realm_set_epoch(loka_realm_t *realm, uint32_t epoch);
uint32_t loka_ticket_epoch(loka_ticket_t ticket);
void loka_realm_set_time(loka_realm_t *realm, loka_time_t now);
/* Runs the timers that are due; returns when the next is, perhaps never. */
double loka_realm_run_timers(loka_realm_t *realm);
double loka_realm_next_timer(const loka_realm_t *realm);

/* ---- The catalogue. Entities that are affected take a turn to follow. ---- */

/* Borrows the component. Records note its `version` unless that is 0, so that an entity that was in
 * storage meanwhile follows too. Once this returns, the one that it replaced is no longer used...
 */
loka_status_t loka_realm_define_component(loka_realm_t *realm, const loka_component_t *component,
                                          uint32_t version, loka_error_t *error);
/* ...unless some entity's values did not fit the new code, so that it still runs the old. */
bool loka_realm_keeps_old_code(const loka_realm_t *realm);
/* On a suspension the host cancels the component's jobs; they start again when it is lifted. */
void loka_realm_suspend(loka_realm_t *realm, const char *component, bool is_suspended);
/* Void removes it. */
void loka_realm_define_kind(loka_realm_t *realm, const char *name, loka_value_t components);
void loka_realm_define_environment(loka_realm_t *realm, const char *name, loka_value_t lending);

/* NULL when the realm has never met the name. */
loka_environment_t *loka_realm_environment(const loka_realm_t *realm, const char *name);
loka_environment_t *loka_realm_meet_environment(loka_realm_t *realm, const char *name);
/* For free(); ends with NULL. */
loka_environment_t **loka_realm_environments(const loka_realm_t *realm);
const loka_library_t *loka_realm_library(const loka_realm_t *realm);
loka_value_t loka_realm_describe_components(const loka_realm_t *realm, loka_arena_t *arena);

/* ---- Entities. The realm does not index them: names and ids are the host's. ---- */

/* From a description, as in docs/protocol.md. Its first turn is reported before this returns. */
loka_entity_t *loka_entity_create(loka_realm_t *realm, loka_value_t description,
                                  loka_error_t *error);
/* Takes it out of this realm, with no turn. */
void loka_entity_free(loka_realm_t *realm, loka_entity_t *entity);

/* Appends its record: all that it needs to go on elsewhere. */
void loka_entity_snapshot(loka_realm_t *realm, loka_entity_t *entity, loka_buffer_t *out);
/* Takes no turn; loka_entity_resume must follow. */
loka_entity_t *loka_entity_restore(loka_realm_t *realm, loka_slice_t record, loka_error_t *error);
/* Runs its `restore` filters, and starts its jobs again. */
void loka_entity_resume(loka_realm_t *realm, loka_entity_t *entity);
/* Calls that the host holds back. They travel in the record. */
loka_queue_t *loka_entity_unsent(loka_entity_t *entity);
bool loka_entity_has_unsent(const loka_entity_t *entity);

/* False while it is paused, or senses an environment that is not mirrored yet. */
bool loka_entity_is_ready(const loka_entity_t *entity);

/* Runs a call. `*value` is the packed result or message, and holds until the next turn. Returns
 * LOKA_ACCEPTED when the answer is deferred. */
loka_status_t loka_entity_call(loka_realm_t *realm, loka_entity_t *entity,
                               const loka_request_t *request, loka_slice_t *value);
/* The end of one of its calls or jobs. Does nothing for a ticket that it no longer waits on. */
void loka_entity_take_result(loka_realm_t *realm, loka_entity_t *entity, uint64_t ticket,
                             loka_status_t status, loka_slice_t value);
/* False when it no longer waits on the job. */
bool loka_entity_awaits(const loka_entity_t *entity, uint64_t ticket);
void loka_entity_take_progress(loka_realm_t *realm, loka_entity_t *entity, uint64_t ticket,
                               double fraction);

/* For a LOKA_MESSAGE_JOB; NULL when the component no longer has such a job. */
loka_job_t *loka_job_new(const loka_realm_t *realm, const loka_message_t *message);
void loka_job_destroy(loka_job_t **job);

/* ---- Shared state ---- */

typedef struct {
    loka_pose_t pose;
    loka_vec3_t scale, size;
    const char *parent;
} loka_extent_t;

/* False for an entity with no position. */
bool loka_entity_extent(const loka_entity_t *entity, loka_extent_t *out);
/* A bit for each part that others can perceive. */
uint64_t loka_entity_visible_parts(const loka_entity_t *entity);
/* Appends the part's shared attributes as a map, and returns its component's name. */
const char *loka_entity_pack_part(const loka_entity_t *entity, size_t part, loka_buffer_t *out);
/* What an environment's own entity says that it lends: {enforce, imbue}. */
void loka_entity_pack_lending(const loka_entity_t *entity, loka_buffer_t *out);

#endif

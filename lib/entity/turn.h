/* A turn from the inside. It works on copies of the parts that it touches and stages everything
 * else, so failing means only forgetting. */
#ifndef LOKA_ENTITY_TURN_H
#define LOKA_ENTITY_TURN_H

#include "base/status.h"
#include "entity/business.h"
#include "entity/composition.h"

enum { LOKA_TICKET_BITS = 40 };

/* The handler that is running. */
typedef struct {
    size_t part;
    const loka_method_t *method;
    loka_value_t arguments;
    enum { HANDLER_SILENT, HANDLER_REPLIED, HANDLER_PASSED } said;
    loka_value_t result; /* Or the arguments that it passed on. */
    const char *passed_to;
    bool is_filter;
} loka_frame_t;

/* The components and environment that the entity is to have when the handlers have returned. */
typedef struct {
    loka_recipe_t recipe;
    loka_environment_t *environment;
    bool is_fresh[LOKA_COMPONENTS_MAX];
    loka_value_t attributes[LOKA_COMPONENTS_MAX]; /* For the fresh ones. */
    bool renews_lent;
    loka_value_t then_set; /* {COMPONENT: {ATTRIBUTE: VALUE}}, for those that stay. */
} loka_plan_t;

typedef struct loka_staged {
    struct loka_staged *next;
    enum { TIMER_SET, TIMER_STOP, PART_REPLACED, PART_DROPPED } what;
    loka_callback_t callback;
    double due_s, every_s;
    loka_pending_t *pending; /* In place of all that: a result to wait for. */
} loka_staged_t;

struct loka_turn {
    loka_realm_t *realm;
    loka_entity_t *entity;
    loka_composition_t *composition;
    loka_environment_t *environment;
    const char *kind, *caller;
    loka_role_t role;
    const loka_error_t *failure;
    bool is_placing, is_restoring;
    bool is_forced, skips_hooks; /* When forced, `attached` hooks wait for turns of their own. */
    int depth;

    loka_status_t status; /* The first error, which nothing clears. */
    loka_frame_t *frame;
    uint64_t touched;
    uint64_t kept; /* After a change of structure: the old parts whose structs live on. */
    loka_plan_t *plan;
    loka_wiring_t *wiring; /* A working copy, once touched. */
    const char *event;     /* That is being consumed. */
    int64_t events_missed;
    loka_staged_t *staged, **staged_end;
    loka_outcome_t outcome;
    struct loka_allowance *allowance; /* What its Lua handlers may still use, between them. */

    /* Not cleared between turns. */
    void *working[LOKA_PARTS_MAX];
    loka_error_t error;
};

struct loka_realm {
    loka_realm_options_t options;
    loka_time_t now;
    uint64_t tickets, versions;
    loka_word_t event_method;
    loka_library_t *library;
    loka_class_t *entity_class, *environment_class;
    loka_compositions_t compositions;
    loka_names_t environments, kinds;
    loka_agenda_t agenda;
    loka_activity_t idle_activity;
    loka_arena_t arena, record_arena;
    loka_buffer_t result, packed;
    double quiet_until_s; /* Failures that no caller sees are logged once a second at most. */
    size_t unlogged;
    bool keeps_old_code;
    loka_turn_t turn;
};

typedef struct {
    loka_value_t components;
    char name[];
} loka_kind_t;

extern const loka_component_t loka_entity_built_in, loka_environment_built_in;

/* ---- turn.c ---- */
loka_turn_t *loka_turn_begin(loka_realm_t *realm, loka_entity_t *entity);
/* Commits and reports the turn, or else forgets it. */
loka_status_t loka_turn_end(loka_turn_t *turn);
void loka_turn_forget(loka_turn_t *turn);
/* Ends a turn that no caller waits for, and logs its failure. */
void loka_turn_end_unasked(loka_turn_t *turn, const char *what);
void *loka_turn_touch(loka_turn_t *turn, size_t part);
const void *loka_turn_peek(const loka_turn_t *turn, size_t part);
loka_staged_t *loka_turn_stage(loka_turn_t *turn, loka_staged_t staged);

/* Makes the turn fail when `status`, whose message is in `turn->error`, is an error. */
static inline loka_status_t loka_turn_note(loka_turn_t *turn, loka_status_t status)
{
    if (!turn->status)
        turn->status = status;
    return turn->status;
}

/* ---- dispatch.c ---- */
loka_status_t loka_turn_call(loka_turn_t *turn, const loka_request_t *request,
                             loka_value_t *result);
loka_status_t loka_turn_run_chain(loka_turn_t *turn, const loka_chain_t *chain,
                                  loka_value_t *arguments);
/* A part's own method: directly when it is private, and else through the chain of its name. */
loka_status_t loka_turn_run_own(loka_turn_t *turn, size_t part, size_t method,
                                loka_value_t arguments);
loka_status_t loka_turn_run_hook(loka_turn_t *turn, size_t part, const char *name,
                                 loka_handler_t *hook);
loka_status_t loka_turn_run_consumer(loka_turn_t *turn, size_t part,
                                     const loka_consumer_t *consumer, const loka_value_t *value);

/* ---- structure.c ---- */
loka_plan_t *loka_turn_plan(loka_turn_t *turn);
int loka_plan_find(const loka_plan_t *plan, const char *component);
loka_status_t loka_plan_attach(loka_turn_t *turn, const char *component, loka_value_t attributes);
void loka_plan_detach(loka_plan_t *plan, size_t index);
loka_status_t loka_plan_enter(loka_turn_t *turn, const char *environment);
/* Plans to start afresh from a description. */
loka_status_t loka_plan_describe(loka_turn_t *turn, loka_value_t description);
loka_status_t loka_turn_restructure(loka_turn_t *turn);

/* ---- built_in.c, inspection.c, lending.c ---- */
loka_status_t loka_turn_set_innate(loka_turn_t *turn, const char *component, const char *attribute,
                                   loka_value_t value);
/* Takes `enforce` and `imbue` from a description, where it has them or `replaces_both`. */
loka_status_t loka_turn_set_lending(loka_turn_t *turn, loka_value_t description,
                                    bool replaces_both);
/* Answers the call once every node has followed this environment's lending. */
loka_status_t loka_turn_answer_when_settled(loka_turn_t *turn);
loka_handler_t loka_built_in_get, loka_built_in_set, loka_built_in_describe, loka_built_in_create,
    loka_built_in_enforce, loka_built_in_imbue, loka_built_in_withdraw;

typedef struct {
    loka_value_t enforce, imbue;
} loka_lending_t;

/* ---- connections.c, events.c ---- */

/* NULL when the entity has never needed one. */
static inline const loka_wiring_t *loka_turn_peek_wiring(const loka_turn_t *turn)
{
    if (turn->wiring)
        return turn->wiring;
    return turn->entity->business ? turn->entity->business->wiring : NULL;
}

loka_wiring_t *loka_turn_touch_wiring(loka_turn_t *turn);
loka_face_t loka_turn_face(loka_turn_t *turn);
/* That the entity is gone, or that what it consumes and produces has changed, if so. */
loka_status_t loka_turn_tell_peers(loka_turn_t *turn, bool may_have_changed);
/* Tells the caller that this end knows of no connection with it. */
loka_status_t loka_turn_tell_stranger(loka_turn_t *turn);
/* Offers the connection to whatever has the missing peer's name now. */
loka_status_t loka_turn_seek(loka_turn_t *turn, loka_connection_t *connection);
loka_value_t loka_turn_describe_connections(loka_turn_t *turn);
loka_handler_t loka_built_in_connect, loka_built_in_connected, loka_built_in_disconnect,
    loka_built_in_disconnected, loka_built_in_connections, loka_built_in_link, loka_built_in_face,
    loka_built_in_unlink, loka_built_in_told, loka_built_in_seek, loka_built_in_emit,
    loka_built_in_produce, loka_built_in_event;

/* ---- effects.c ---- */
/* With the bytes that were last packed. NULL when the turn has failed. */
loka_message_t *loka_turn_emit(loka_turn_t *turn, loka_message_kind_t kind, loka_request_t request);
loka_status_t loka_turn_send(loka_turn_t *turn, const loka_call_t *call, loka_role_t role);
loka_status_t loka_turn_emit_job(loka_turn_t *turn, const loka_pending_t *pending);
/* Checks and packs a value that users' code made, into `realm->packed`. */
loka_status_t loka_turn_pack(loka_turn_t *turn, loka_value_t value, const char *what);

/* ---- entity.c, record.c, resumption.c, realm.c, agenda.c ---- */
loka_entity_t *loka_entity_allocate(loka_realm_t *realm, const char *name, bool is_environment);
/* Gives it another composition, state and environment; frees nothing. */
void loka_entity_install(loka_entity_t *entity, loka_composition_t *composition, char *state,
                         loka_environment_t *environment);
/* Frees a state, and releases its parts but for those in `kept`. */
void loka_entity_free_state(loka_realm_t *realm, const loka_entity_t *entity, uint64_t kept);
/* After a suspension, for the host has cancelled them. */
void loka_entity_stop_jobs(loka_realm_t *realm, loka_entity_t *entity);
/* Into and out of `business->saved`. */
void loka_entity_run_snapshot_filters(loka_realm_t *realm, loka_entity_t *entity);
void loka_entity_run_restore_filters(loka_realm_t *realm, loka_entity_t *entity);
void loka_entity_watch_orphans(loka_realm_t *realm, loka_entity_t *entity);

#endif

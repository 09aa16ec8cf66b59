/* Getting an entity going again after it was stored, or its code changed: `snapshot` and `restore`
 * filters, the `attached` hooks that it is owed, and its jobs.
 *
 * Each part takes its own turn, so one that fails or is suspended costs the others nothing. */
#include "base/log.h"
#include "entity/state.h"
#include "entity/turn.h"
#include "value/check.h"

static uint64_t *debts_of(const loka_entity_t *entity, size_t index)
{
    const loka_part_t *part = &entity->composition->parts[index];
    return loka_state_debts(part->class, entity->state + part->offset);
}

static bool owes(const loka_entity_t *entity, size_t index, uint64_t debt)
{
    return entity->composition->parts[index].class->has_debts && *debts_of(entity, index) & debt;
}

/* Replaces `*map` with what the filter passes on. The turn is left open. */
static loka_turn_t *run_filter(loka_realm_t *realm, loka_entity_t *entity, loka_step_t step,
                               loka_value_t *map)
{
    loka_turn_t *turn = loka_turn_begin(realm, entity);
    turn->is_restoring = true;
    loka_value_t arguments = LOKA_LIST_OF(loka_value_clone(&realm->arena, *map));
    if (loka_turn_run_chain(turn, &(loka_chain_t){ .steps = { &step, 1 } }, &arguments) ==
        LOKA_OK) {
        loka_value_free(map);
        *map = loka_value_copy(loka_value_at(arguments, 0));
    }
    return turn;
}

static bool lacks_code(const loka_composition_t *composition)
{
    for (size_t i = 0; i < composition->count; i++)
        if (composition->parts[i].class->is_missing)
            return true;
    return false;
}

/* Adds the entries of `older` that `*map` has no key for. */
static void fill_in(loka_value_t *map, loka_value_t older)
{
    loka_arena_t arena = { 0 };
    loka_value_t filled = *map;
    for (size_t i = 0; older.type == LOKA_MAP && i < older.count; i++)
        if (loka_value_get(*map, older.entries[i].key).type == LOKA_VOID)
            filled = loka_value_with(&arena, filled, older.entries[i].key, older.entries[i].value);
    filled = loka_value_copy(filled);
    loka_value_free(map);
    *map = filled;
    loka_arena_free(&arena);
}

void loka_entity_run_snapshot_filters(loka_realm_t *realm, loka_entity_t *entity)
{
    const loka_composition_t *composition = entity->composition;
    if (!composition->snapshot.steps.count && !(entity->business && entity->business->saved.type))
        return;
    loka_value_t map = loka_value_copy(loka_map(NULL, 0));
    bool is_whole = !lacks_code(composition);
    LOKA_EACH (step, composition->snapshot.steps) {
        /* Such a part has taken no turn since the last snapshot, so that still holds for it. */
        if (composition->parts[step->part].class->is_suspended ||
            owes(entity, step->part, LOKA_OWES_RESTORE)) {
            is_whole = false;
            continue;
        }
        loka_turn_t *turn = run_filter(realm, entity, *step, &map);
        if (turn->status)
            loka_log_line(LOKA_LOG_ERROR, "%s keeps its last snapshot, since a filter failed: %s",
                          entity->name, turn->error.message);
        is_whole &= !turn->status;
        loka_turn_forget(turn);
    }
    loka_value_t *saved = &loka_business_of(entity)->saved;
    if (!is_whole)
        fill_in(&map, *saved);
    loka_value_free(saved);
    *saved = map;
    if (!map.count)
        loka_value_free(saved);
}

void loka_entity_run_restore_filters(loka_realm_t *realm, loka_entity_t *entity)
{
    loka_business_t *business = loka_business_of(entity);
    loka_value_t map = loka_value_copy(business->saved);
    business->is_unrestored = false;
    /* A filter may change the entity's components, and with them this list. */
    for (size_t i = 0; i < entity->composition->restore.steps.count; i++) {
        loka_step_t step = entity->composition->restore.steps.items[i];
        const loka_class_t *class = entity->composition->parts[step.part].class;
        if (!owes(entity, step.part, LOKA_OWES_RESTORE) || class->is_suspended)
            continue;
        if (map.type == LOKA_VOID) {
            *debts_of(entity, step.part) &= ~(uint64_t)LOKA_OWES_RESTORE;
            continue;
        }
        loka_turn_t *turn = run_filter(realm, entity, step, &map);
        *loka_state_debts(class, loka_turn_touch(turn, step.part)) &= ~(uint64_t)LOKA_OWES_RESTORE;
        loka_turn_end_unasked(turn, "restore");
        business->is_unrestored |= turn->status != LOKA_OK;
    }
    loka_value_free(&map);
}

static void run_owed_hooks(loka_realm_t *realm, loka_entity_t *entity)
{
    for (size_t i = 0; i < entity->composition->count; i++) {
        const loka_class_t *class = entity->composition->parts[i].class;
        if (!owes(entity, i, LOKA_OWES_HOOK) || class->is_suspended)
            continue;
        *debts_of(entity, i) &= ~(uint64_t)LOKA_OWES_HOOK;
        loka_turn_t *turn = loka_turn_begin(realm, entity);
        turn->outcome.changes.durable = true;
        loka_turn_run_hook(turn, i, "attached", class->component->attached);
        loka_turn_end_unasked(turn, "attached");
    }
}

static void start_jobs(loka_realm_t *realm, loka_entity_t *entity)
{
    loka_turn_t *turn = loka_turn_begin(realm, entity);
    turn->is_restoring = true;
    loka_pending_t *pending;
    LOKA_MAP_EACH (pending, &entity->business->pending) {
        if (!pending->job || pending->is_started)
            continue;
        const loka_class_t *class = loka_library_class(realm->library, pending->callback.component);
        if (class && !class->is_suspended)
            pending->is_started = loka_turn_emit_job(turn, pending) == LOKA_OK;
    }
    if (turn->outcome.effects.count || turn->status)
        loka_turn_end_unasked(turn, "starting its jobs again");
}

/* Its code, or what it is lent, may have changed while it was stored. */
static void tell_peers(loka_realm_t *realm, loka_entity_t *entity)
{
    loka_turn_t *turn = loka_turn_begin(realm, entity);
    if (loka_turn_tell_peers(turn, true) || turn->outcome.effects.count)
        loka_turn_end_unasked(turn, "telling its connections what it consumes");
}

void loka_entity_resume(loka_realm_t *realm, loka_entity_t *entity)
{
    if (entity->composition->restore.steps.count)
        loka_entity_run_restore_filters(realm, entity);
    run_owed_hooks(realm, entity);
    if (entity->business && entity->business->pending.count)
        start_jobs(realm, entity);
    if (entity->business && entity->business->wiring)
        tell_peers(realm, entity);
}

void loka_entity_stop_jobs(loka_realm_t *realm, loka_entity_t *entity)
{
    loka_pending_t *pending;
    LOKA_MAP_EACH (pending, &loka_business_of(entity)->pending) {
        const loka_class_t *class = loka_library_class(realm->library, pending->callback.component);
        pending->is_started &= !class || !class->is_suspended;
    }
}

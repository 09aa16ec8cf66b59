/* The start and end of a turn: working copies, and committing what changed. */
#include "entity/turn.h"

#include "base/log.h"
#include "entity/state.h"

loka_turn_t *loka_turn_begin(loka_realm_t *realm, loka_entity_t *entity)
{
    if (realm->compositions.by_key.map.count > realm->compositions.sweep_at)
        loka_compositions_sweep(&realm->compositions);
    loka_arena_reset(&realm->arena);
    loka_turn_t *turn = &realm->turn;
    memset(turn, 0, offsetof(loka_turn_t, working));
    turn->realm = realm;
    turn->entity = entity;
    turn->composition = entity->composition;
    turn->environment = entity->environment;
    turn->kind = entity->kind;
    turn->caller = "";
    turn->role = LOKA_BUILDER;
    turn->staged_end = &turn->staged;

    loka_activity_t *activity = realm->options.activity;
    atomic_store_explicit(&activity->entity, entity->name, memory_order_relaxed);
    atomic_store_explicit(&activity->progress,
                          atomic_load_explicit(&activity->progress, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    return turn;
}

const void *loka_turn_peek(const loka_turn_t *turn, size_t part)
{
    if (turn->touched >> part & 1)
        return turn->working[part];
    return turn->entity->state + turn->composition->parts[part].offset;
}

void *loka_turn_touch(loka_turn_t *turn, size_t part)
{
    if (!(turn->touched >> part & 1)) {
        size_t size = turn->composition->parts[part].class->state_size;
        turn->working[part] = memcpy(loka_arena_allocate(&turn->realm->arena, size),
                                     loka_turn_peek(turn, part), size);
        turn->touched |= UINT64_C(1) << part;
    }
    return turn->working[part];
}

loka_staged_t *loka_turn_stage(loka_turn_t *turn, loka_staged_t staged)
{
    loka_staged_t *copy = LOKA_ARENA_NEW(&turn->realm->arena, loka_staged_t, 1);
    *copy = staged;
    *turn->staged_end = copy;
    turn->staged_end = &copy->next;
    return copy;
}

#define EACH_BIT(index, bits)                                                                      \
    for (uint64_t index##_rest = (bits), (index);                                                  \
         index##_rest && ((index) = (uint64_t)__builtin_ctzll(index##_rest), true);                \
         index##_rest &= index##_rest - 1)

static loka_status_t check_attribute(loka_turn_t *turn, size_t part,
                                     const loka_attribute_t *attribute)
{
    if (attribute->type <= LOKA_INT)
        return LOKA_OK;
    loka_value_t value = loka_attribute_read(attribute, turn->working[part]);
    return loka_turn_note(turn, loka_attribute_admit(&turn->realm->arena,
                                                     turn->composition->parts[part].class->name,
                                                     attribute, &value, &turn->error));
}

static void note_change(loka_changes_t *changes, size_t part, const loka_attribute_t *attribute)
{
    *(attribute->live ? &changes->live : &changes->durable) = true;
    loka_meaning_t meaning = attribute->meaning;
    if (meaning == LOKA_IS_POSITION || meaning == LOKA_IS_ROTATION) {
        changes->pose = true;
        return;
    }
    changes->body |= meaning != LOKA_PLAIN && meaning != LOKA_IS_HOLDER;
    changes->shared_parts |= (uint64_t)attribute->shared << part;
}

/* Sets a bit in `*replaced` for each attribute whose text or value must be copied. */
static loka_status_t compare_part(loka_turn_t *turn, size_t index, uint64_t *replaced)
{
    const loka_part_t *part = &turn->composition->parts[index];
    const loka_class_t *class = part->class;
    const char *before = turn->entity->state + part->offset;
    char *after = turn->working[index];
    loka_changes_t *changes = &turn->outcome.changes;

    *replaced = 0;
    for (size_t i = 0; i < class->attribute_count; i++) {
        const loka_attribute_t *attribute = &class->component->attributes[i];
        if (loka_attribute_equal(attribute, before, after)) {
            if (attribute->type == LOKA_TEXT)
                memcpy(after + attribute->offset, before + attribute->offset, attribute->size);
            continue;
        }
        LOKA_TRY(check_attribute(turn, index, attribute));
        note_change(changes, index, attribute);
        changes->lending |= part->source == LOKA_BUILT_IN;
        *replaced |= (uint64_t)loka_attribute_points(attribute) << i;
    }
    /* What a `snapshot` filter saves may have changed where no comparison can see it. */
    changes->durable |= class->saves_itself;
    return LOKA_OK;
}

static loka_status_t commit_parts(loka_turn_t *turn)
{
    const loka_part_t *parts = turn->composition->parts;
    uint64_t replaced[LOKA_PARTS_MAX];
    EACH_BIT (part, turn->touched)
        LOKA_TRY(compare_part(turn, part, &replaced[part]));
    /* Copy all before freeing any: a new value may borrow from an old one. */
    EACH_BIT (part, turn->touched)
        EACH_BIT (i, replaced[part])
            loka_attribute_own(&parts[part].class->component->attributes[i], turn->working[part]);
    EACH_BIT (part, turn->touched) {
        char *state = turn->entity->state + parts[part].offset;
        EACH_BIT (i, replaced[part])
            loka_attribute_free(&parts[part].class->component->attributes[i], state);
        memcpy(state, turn->working[part], parts[part].class->state_size);
    }
    turn->outcome.changes.shared_parts &= turn->composition->visible;
    return LOKA_OK;
}

static loka_status_t commit_structure(loka_turn_t *turn)
{
    loka_composition_t *composition = turn->composition;
    for (size_t part = 0; part < composition->count; part++) {
        const loka_class_t *class = composition->parts[part].class;
        for (size_t i = 0; !class->is_missing && i < class->attribute_count; i++)
            LOKA_TRY(check_attribute(turn, part, &class->component->attributes[i]));
    }
    char *state = loka_heap_resize(NULL, composition->state_size);
    for (size_t i = 0; i < composition->count; i++) {
        const loka_part_t *part = &composition->parts[i];
        loka_state_own(part->class,
                       memcpy(state + part->offset, turn->working[i], part->class->state_size));
    }

    loka_entity_t *entity = turn->entity;
    if (entity->environment != turn->environment)
        turn->outcome.left = entity->environment;
    loka_entity_free_state(turn->realm, entity, turn->kept);
    loka_entity_install(entity, composition, state, turn->environment);
    entity->kind = turn->kind;
    turn->outcome.changes.durable = true;
    return LOKA_OK;
}

static void commit_staged(loka_turn_t *turn, const loka_staged_t *staged)
{
    loka_agenda_t *agenda = &turn->realm->agenda;
    if (staged->pending) {
        loka_pending_add(agenda, turn->entity, staged->pending);
        turn->outcome.changes.durable = true;
        return;
    }
    loka_timer_t *timer = loka_timer_find(turn->entity, staged->callback);
    turn->outcome.changes.live |= staged->what != TIMER_STOP || timer;
    if (staged->what == TIMER_SET)
        loka_timer_set(agenda, turn->entity, staged->callback, staged->due_s, staged->every_s);
    else if (staged->what != TIMER_STOP)
        loka_business_drop_part(agenda, turn->entity, staged->callback,
                                staged->what == PART_REPLACED);
    else if (timer)
        loka_timer_cancel(agenda, timer);
}

void loka_turn_forget(loka_turn_t *turn)
{
    loka_queue_free(turn->realm->options.pool, &turn->outcome.effects);
}

loka_status_t loka_turn_end(loka_turn_t *turn)
{
    if (turn->plan || turn->outcome.is_destroyed)
        loka_turn_restructure(turn);
    if (!turn->status && loka_turn_peek_wiring(turn))
        loka_turn_tell_peers(turn, turn->outcome.changes.structure ||
                                       turn->touched & turn->composition->naming_events);
    if (!turn->status && turn->outcome.changes.structure)
        commit_structure(turn);
    else if (!turn->status)
        commit_parts(turn);
    if (turn->status) {
        loka_turn_forget(turn);
        return turn->status;
    }
    for (const loka_staged_t *staged = turn->staged; staged; staged = staged->next)
        commit_staged(turn, staged);
    if (turn->wiring)
        loka_wiring_assign(&loka_business_of(turn->entity)->wiring, turn->wiring);
    const loka_realm_options_t *options = &turn->realm->options;
    options->on_turn(options->context, turn->entity, &turn->outcome);
    return LOKA_OK;
}

void loka_turn_end_unasked(loka_turn_t *turn, const char *what)
{
    loka_realm_t *realm = turn->realm;
    if (loka_turn_end(turn) == LOKA_OK)
        return;
    if (realm->now.steady_s < realm->quiet_until_s) {
        realm->unlogged++;
        return;
    }
    loka_log_line(LOKA_LOG_WARNING, "%s failed in %s: %s%s", turn->entity->name, what,
                  turn->error.message,
                  realm->unlogged ? loka_arena_format(&realm->arena, " (and %zu more turns failed)",
                                                      realm->unlogged)
                                  : "");
    realm->quiet_until_s = realm->now.steady_s + 1;
    realm->unlogged = 0;
}

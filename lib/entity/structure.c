/* Changing an entity's components or environment: planned by handlers, and carried out when they
 * have returned, still within their turn. */
#include "base/text.h"
#include "entity/state.h"
#include "entity/turn.h"
#include "value/check.h"
#include "value/pack.h"

enum { ROUNDS_MAX = 8 }; /* Hooks may attach components, whose hooks may attach more. */

loka_plan_t *loka_turn_plan(loka_turn_t *turn)
{
    if (turn->plan)
        return turn->plan;
    loka_realm_t *realm = turn->realm;
    loka_plan_t *plan = turn->plan = loka_allocate(turn, sizeof *plan);
    plan->environment = turn->environment;
    plan->recipe.built_in =
        turn->entity->is_environment ? realm->environment_class : realm->entity_class;
    for (size_t i = 0; turn->composition && i < turn->composition->count; i++) {
        const loka_part_t *part = &turn->composition->parts[i];
        if (part->source == LOKA_INNATE)
            plan->recipe.innate[plan->recipe.count++] =
                (loka_innate_t){ loka_library_class_or_stand_in(realm->library, part->class->name),
                                 part->precedence };
    }
    return plan;
}

int loka_plan_find(const loka_plan_t *plan, const char *component)
{
    for (size_t i = 0; i < plan->recipe.count; i++)
        if (!strcmp(plan->recipe.innate[i].class->name, component))
            return (int)i;
    return -1;
}

loka_status_t loka_plan_attach(loka_turn_t *turn, const char *component, loka_value_t attributes)
{
    loka_plan_t *plan = loka_turn_plan(turn);
    const loka_class_t *class = loka_library_class(turn->realm->library, component);
    if (!class) {
        loka_library_find(turn->realm->library, component, &turn->error);
        return loka_turn_note(turn, LOKA_NOT_FOUND);
    }
    if (loka_plan_find(plan, component) >= 0)
        return loka_refuse(turn, "%s already has %s", turn->entity->name, component);
    if (plan->recipe.count == LOKA_COMPONENTS_MAX)
        return loka_fail(turn, LOKA_TOO_LARGE, "an entity can have %d components of its own",
                         LOKA_COMPONENTS_MAX);
    if (loka_value_get(attributes, "only").type != LOKA_VOID)
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "`only` is for components that are lent");
    loka_value_t precedence = loka_value_get(attributes, "precedence");
    if (precedence.type != LOKA_VOID &&
        (precedence.type != LOKA_INT || precedence.integer != (int32_t)precedence.integer))
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "the precedence of %s must be a whole number",
                         component);

    size_t index = plan->recipe.count++;
    plan->recipe.innate[index] =
        (loka_innate_t){ class, (int)loka_value_int(precedence, class->component->precedence) };
    plan->is_fresh[index] = true;
    plan->attributes[index] = attributes;
    return LOKA_OK;
}

void loka_plan_detach(loka_plan_t *plan, size_t index)
{
    for (plan->recipe.count--; index < plan->recipe.count; index++) {
        plan->recipe.innate[index] = plan->recipe.innate[index + 1];
        plan->is_fresh[index] = plan->is_fresh[index + 1];
        plan->attributes[index] = plan->attributes[index + 1];
    }
}

loka_status_t loka_plan_enter(loka_turn_t *turn, const char *name)
{
    if (turn->entity->is_environment)
        return loka_refuse(turn, "%s is an environment, and environments do not nest",
                           turn->entity->name);
    loka_environment_t *environment = loka_realm_environment(turn->realm, name);
    if (environment && environment->exists) {
        loka_turn_plan(turn)->environment = environment;
        return LOKA_OK;
    }
    loka_suggestion_t suggestion = { name };
    LOKA_NAMES_EACH (environment, &turn->realm->environments)
        if (environment->exists && *environment->name)
            loka_suggestion_offer(&suggestion, environment->name);
    return loka_fail(turn, LOKA_NOT_FOUND, "there is no environment '%s'%s", name,
                     loka_suggestion_hint(&suggestion));
}

static loka_status_t check_description(loka_turn_t *turn, loka_value_t description)
{
    static const loka_parameter_t keys[] = {
        { "name", LOKA_TEXT },      { "in", LOKA_TEXT },        { "kind", LOKA_TEXT },
        { "components", LOKA_MAP }, { "transient", LOKA_BOOL }, { "environment", LOKA_BOOL },
        { "enforce", LOKA_MAP },    { "imbue", LOKA_MAP },      { "node", LOKA_TEXT },
    };
    for (size_t i = 0; i < description.count; i++) {
        const loka_entry_t *entry = &description.entries[i];
        loka_suggestion_t suggestion = { entry->key };
        size_t key = 0;
        for (; key < LOKA_COUNT(keys) && strcmp(keys[key].name, entry->key) != 0; key++)
            loka_suggestion_offer(&suggestion, keys[key].name);
        if (key == LOKA_COUNT(keys))
            return loka_fail(turn, LOKA_BAD_ARGUMENT, "a description has no key '%s'%s", entry->key,
                             loka_suggestion_hint(&suggestion));
        if (entry->value.type != LOKA_VOID && entry->value.type != keys[key].type)
            return loka_fail(turn, LOKA_BAD_ARGUMENT, "a description's '%s' must be %s", entry->key,
                             loka_type_phrase(keys[key].type));
    }
    return LOKA_OK;
}

/* The kind's components, with the entity's own attributes and components on top. */
static loka_status_t add_kind(loka_turn_t *turn, const char *name, loka_value_t *components)
{
    const loka_kind_t *kind = loka_names_get(&turn->realm->kinds, name);
    if (!kind) {
        loka_suggestion_t suggestion = { name };
        LOKA_NAMES_EACH (kind, &turn->realm->kinds)
            loka_suggestion_offer(&suggestion, kind->name);
        return loka_fail(turn, LOKA_NOT_FOUND, "there is no kind '%s'%s", name,
                         loka_suggestion_hint(&suggestion));
    }
    loka_arena_t *arena = &turn->realm->arena;
    loka_value_t merged = kind->components;
    for (size_t i = 0; i < components->count && i <= LOKA_COMPONENTS_MAX; i++) {
        const loka_entry_t *own = &components->entries[i];
        loka_value_t attributes = loka_value_get(merged, own->key);
        if (own->value.type != LOKA_VOID &&
            (own->value.type != LOKA_MAP || own->value.count > LOKA_ATTRIBUTES_MAX + 1))
            attributes = own->value; /* Refused when it is written. */
        else
            for (size_t j = 0; j < own->value.count; j++)
                attributes = loka_value_with(arena, attributes, own->value.entries[j].key,
                                             own->value.entries[j].value);
        merged = loka_value_with(arena, merged, own->key, attributes);
    }
    *components = merged;
    turn->kind = loka_library_intern(turn->realm->library, name);
    return LOKA_OK;
}

loka_status_t loka_plan_describe(loka_turn_t *turn, loka_value_t description)
{
    LOKA_TRY(check_description(turn, description));
    loka_plan_t *plan = loka_turn_plan(turn);
    plan->recipe.count = 0;
    plan->renews_lent = true;
    turn->kind = NULL;
    turn->is_placing = true;

    const char *in = loka_value_text(loka_value_get(description, "in"), "");
    if (!turn->entity->is_environment || (*in && strcmp(in, turn->entity->name) != 0))
        LOKA_TRY(loka_plan_enter(turn, in));
    loka_value_t components = loka_value_get(description, "components");
    const char *kind = loka_value_text(loka_value_get(description, "kind"), NULL);
    if (kind)
        LOKA_TRY(add_kind(turn, kind, &components));
    for (size_t i = 0; components.type == LOKA_MAP && i < components.count; i++)
        LOKA_TRY(loka_plan_attach(turn, components.entries[i].key, components.entries[i].value));
    for (size_t i = 0; turn->entity->composition && i < plan->recipe.count; i++) {
        const loka_class_t *class = plan->recipe.innate[i].class;
        plan->is_fresh[i] =
            !class->component->outlasts_reset ||
            loka_composition_match(turn->entity->composition, class->name, false) < 0;
    }
    return LOKA_OK;
}

typedef struct {
    const loka_plan_t *plan;
    const loka_composition_t *before, *after;
    int origin[LOKA_PARTS_MAX]; /* For each new part, the old one that it goes on from, or -1. */
    uint64_t carried;           /* The old parts that go on. */
    void *states[LOKA_PARTS_MAX];
} change_t;

static int origin_of(const loka_turn_t *turn, const change_t *change, const loka_part_t *part)
{
    int old = change->before ? loka_composition_match(change->before, part->class->name,
                                                      loka_part_is_lent(part))
                             : -1;
    if (old < 0 || part->source == LOKA_BUILT_IN)
        return old;
    const loka_plan_t *plan = change->plan;
    if (part->source == LOKA_INNATE)
        return plan->is_fresh[loka_plan_find(plan, part->class->name)] ? -1 : old;
    bool is_fresh = plan->renews_lent || plan->environment != turn->environment ||
                    change->before->parts[old].source != part->source;
    return is_fresh ? -1 : old;
}

/* Through the stored form, so that code can gain, lose and reorder attributes, and a lent part
 * follows its environment wherever the entity has not changed it. */
static loka_status_t carry_by_name(loka_turn_t *turn, size_t old, const loka_part_t *part,
                                   void *state)
{
    const loka_part_t *from = &turn->composition->parts[old];
    loka_arena_t *arena = &turn->realm->arena;
    loka_buffer_t *packed = &turn->realm->packed;
    packed->size = 0;
    loka_state_pack(packed, from->class, loka_turn_peek(turn, old),
                    loka_part_is_lent(from) ? from->initial : NULL);
    loka_value_t stored;
    loka_slice_t bytes = { loka_arena_copy(arena, packed->data, packed->size), packed->size };
    LOKA_TRY(loka_unpack_own(arena, bytes, &stored, &turn->error));
    return loka_state_unpack(arena, part->class, state, stored, &turn->error);
}

/* Events go on counting through a reset, so that no number is used twice. */
static void carry_counters(const loka_turn_t *turn, const loka_composition_t *before,
                           const loka_class_t *class, void *state)
{
    for (size_t i = 0; i < before->count; i++)
        if (before->parts[i].class == class && before->visible >> i & 1)
            memcpy(loka_state_counters(class, state),
                   loka_state_counters(class, loka_turn_peek(turn, i)),
                   class->event_count * sizeof(uint64_t));
}

static loka_status_t make_state(loka_turn_t *turn, change_t *change, size_t index)
{
    const loka_part_t *part = &change->after->parts[index];
    const loka_class_t *class = part->class;
    int old = change->origin[index];
    bool goes_on = change->before && old >= 0;
    void *state = change->states[index] =
        loka_arena_allocate(&turn->realm->arena, class->state_size);

    if (goes_on && change->before->parts[old].class == class) {
        const loka_part_t *from = &change->before->parts[old];
        memcpy(state, loka_turn_peek(turn, (size_t)old), class->state_size);
        for (size_t i = 0; loka_part_is_lent(part) && i < class->attribute_count; i++) {
            const loka_attribute_t *attribute = &class->component->attributes[i];
            if (loka_value_equal(loka_attribute_read(attribute, state),
                                 loka_attribute_read(attribute, from->initial)))
                loka_attribute_write(attribute, state,
                                     loka_attribute_read(attribute, part->initial));
        }
        return LOKA_OK;
    }
    memcpy(state, part->initial, class->state_size);
    if (goes_on) {
        loka_state_incur(class, state, LOKA_OWES_RESTORE);
        return carry_by_name(turn, (size_t)old, part, state);
    }

    if (change->before)
        carry_counters(turn, change->before, class, state);
    if (part->source != LOKA_INNATE)
        return LOKA_OK;
    return loka_state_configure(&turn->realm->arena, class, state,
                                change->plan->attributes[loka_plan_find(change->plan, class->name)],
                                &turn->error);
}

static loka_status_t take_off(loka_turn_t *turn, size_t index)
{
    const loka_part_t *part = &turn->composition->parts[index];
    bool is_unrestored =
        part->class->restores_itself &&
        *loka_state_debts(part->class, loka_turn_peek(turn, index)) & LOKA_OWES_RESTORE;
    if (!part->class->is_suspended && !is_unrestored)
        LOKA_TRY(loka_turn_run_hook(turn, index, "detached", part->class->component->detached));
    loka_turn_stage(
        turn, (loka_staged_t){ .what = PART_DROPPED,
                               .callback = { part->class->name, NULL, loka_part_is_lent(part) } });
    return LOKA_OK;
}

/* Whether the part starts to run now: it is new, or has new code, or has woken. */
static bool starts(loka_turn_t *turn, const change_t *change, size_t index)
{
    const loka_part_t *part = &change->after->parts[index];
    if (!change->before || change->origin[index] < 0)
        return true;
    const loka_part_t *from = &change->before->parts[change->origin[index]];
    if ((from->class == part->class || from->class->is_missing) &&
        from->is_shadowed == part->is_shadowed)
        return false;
    loka_turn_stage(
        turn, (loka_staged_t){ .what = PART_REPLACED,
                               .callback = { part->class->name, NULL, loka_part_is_lent(part) } });
    return true;
}

/* Of the entity's stored parts, those whose structs were copied as they are and still live. */
static uint64_t still_kept(const loka_turn_t *turn, const change_t *change)
{
    const loka_composition_t *stored = turn->entity->composition;
    uint64_t kept = 0;
    for (size_t i = 0; stored && i < change->after->count; i++) {
        const loka_part_t *part = &change->after->parts[i];
        int old = loka_composition_match(stored, part->class->name, loka_part_is_lent(part));
        if (change->origin[i] >= 0 && old >= 0 && stored->parts[old].class == part->class)
            kept |= UINT64_C(1) << old;
    }
    return turn->outcome.changes.structure ? kept & turn->kept : kept;
}

static loka_status_t set_all(loka_turn_t *turn, loka_value_t components)
{
    for (size_t i = 0; i < components.count; i++) {
        const loka_entry_t *component = &components.entries[i];
        for (size_t j = 0; j < component->value.count; j++)
            LOKA_TRY(loka_turn_set_innate(turn, component->key, component->value.entries[j].key,
                                          component->value.entries[j].value));
    }
    return LOKA_OK;
}

static loka_status_t carry_out(loka_turn_t *turn, loka_plan_t *plan)
{
    plan->recipe.lender = turn->entity->is_environment ? NULL : plan->environment;
    loka_composition_t *after =
        loka_compose(&turn->realm->compositions, turn->realm->library, &plan->recipe);
    change_t change = { plan, turn->composition, after };
    for (size_t i = 0; i < after->count; i++) {
        change.origin[i] = origin_of(turn, &change, &after->parts[i]);
        if (change.origin[i] >= 0)
            change.carried |= UINT64_C(1) << change.origin[i];
    }
    for (size_t i = 0; change.before && i < change.before->count; i++)
        if (!(change.carried >> i & 1))
            LOKA_TRY(take_off(turn, i));
    if (turn->plan)
        return loka_fail(turn, LOKA_FAILED, "a `detached` hook cannot attach, detach or enter");
    for (size_t i = 0; i < after->count; i++)
        LOKA_TRY(loka_turn_note(turn, make_state(turn, &change, i)));

    turn->kept = still_kept(turn, &change);
    turn->composition = after;
    turn->environment = plan->environment;
    turn->touched = UINT64_MAX; /* Every part has a working copy now. */
    memcpy(turn->working, change.states, after->count * sizeof(void *));
    turn->outcome.changes.structure = true;
    for (size_t i = 0; i < after->count; i++) {
        const loka_class_t *class = after->parts[i].class;
        if (!starts(turn, &change, i))
            continue;
        if (turn->is_forced)
            loka_state_incur(class, turn->working[i], LOKA_OWES_HOOK);
        else
            LOKA_TRY(loka_turn_run_hook(turn, i, "attached", class->component->attached));
    }
    return set_all(turn, plan->then_set);
}

loka_status_t loka_turn_restructure(loka_turn_t *turn)
{
    for (int round = 0; turn->plan && !turn->status; round++) {
        if (round == ROUNDS_MAX)
            return loka_fail(turn, LOKA_FAILED, "the hooks of %s attach and detach without end",
                             turn->entity->name);
        loka_plan_t *plan = turn->plan;
        turn->plan = NULL;
        carry_out(turn, plan);
    }
    bool takes_all_off = turn->outcome.is_destroyed && !turn->outcome.is_shelved;
    for (size_t i = 0; takes_all_off && !turn->status && i < turn->composition->count; i++)
        take_off(turn, i);
    return turn->status;
}

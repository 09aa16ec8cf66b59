/* The methods that every entity has. They stand last in dispatch, so filters can extend them. */
#include "entity/state.h"
#include "entity/turn.h"
#include "value/check.h"

static loka_status_t attach(loka_turn_t *turn)
{
    return loka_plan_attach(turn, loka_argument(turn, 0).text, loka_argument(turn, 1));
}

static loka_status_t detach(loka_turn_t *turn)
{
    const char *component = loka_argument(turn, 0).text;
    loka_plan_t *plan = loka_turn_plan(turn);
    int index = loka_plan_find(plan, component);
    if (index >= 0) {
        loka_plan_detach(plan, (size_t)index);
        return LOKA_OK;
    }
    int part = loka_composition_find(turn->composition, component);
    if (part >= 0 && loka_part_is_lent(&turn->composition->parts[part]))
        return loka_refuse(turn, "%s is lent by %s; only that can withdraw it", component,
                           turn->environment->name);
    return loka_fail(turn, LOKA_NOT_FOUND, "%s has no component '%s'", loka_name(turn), component);
}

static loka_status_t enter(loka_turn_t *turn)
{
    return loka_plan_enter(turn, loka_argument(turn, 0).text);
}

static loka_status_t destroy(loka_turn_t *turn)
{
    turn->outcome.is_destroyed = true;
    return LOKA_OK;
}

static loka_status_t shelve(loka_turn_t *turn)
{
    turn->outcome.is_shelved = true;
    return destroy(turn);
}

static loka_status_t where(loka_turn_t *turn)
{
    uint32_t epoch = loka_ticket_epoch((loka_ticket_t)turn->realm->tickets);
    return loka_reply(turn, loka_text(loka_format(turn, "node-%u", epoch)));
}

static loka_status_t migrate(loka_turn_t *turn)
{
    turn->outcome.migrate_to = loka_argument(turn, 0).text;
    loka_defer(turn);
    return LOKA_OK;
}

static loka_status_t forward(loka_turn_t *turn)
{
    loka_ticket_t ticket = loka_value_int(loka_argument(turn, 1), 0);
    const loka_error_t *failure = loka_failure(turn);
    return failure ? loka_answer_error(turn, ticket, failure->status, failure->message)
                   : loka_answer(turn, ticket, loka_argument(turn, 0));
}

static loka_status_t change_lending(loka_turn_t *turn, loka_value_t description, bool replaces_both)
{
    LOKA_TRY(loka_turn_set_lending(turn, description, replaces_both));
    return turn->outcome.changes.lending ? loka_turn_answer_when_settled(turn) : LOKA_OK;
}

static loka_status_t reset(loka_turn_t *turn)
{
    LOKA_TRY(loka_plan_describe(turn, loka_argument(turn, 0)));
    return change_lending(turn, loka_argument(turn, 0), true);
}

static void plan_to_set(loka_turn_t *turn, const char *component, const char *attribute,
                        loka_value_t value)
{
    loka_arena_t *arena = &turn->realm->arena;
    loka_value_t *all = &turn->plan->then_set;
    *all =
        loka_value_with(arena, *all, component,
                        loka_value_with(arena, loka_value_get(*all, component), attribute, value));
}

static loka_status_t update_component(loka_turn_t *turn, const loka_entry_t *component)
{
    int index = loka_plan_find(turn->plan, component->key);
    if (index < 0)
        return loka_plan_attach(turn, component->key, component->value);
    loka_value_t attributes = component->value;
    if (attributes.type != LOKA_VOID &&
        (attributes.type != LOKA_MAP || attributes.count > LOKA_ATTRIBUTES_MAX + 1))
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "%s needs a map of its attributes",
                         component->key);
    int *precedence = &turn->plan->recipe.innate[index].precedence;
    for (size_t i = 0; i < attributes.count; i++) {
        const loka_entry_t *entry = &attributes.entries[i];
        if (!strcmp(entry->key, "precedence"))
            *precedence = (int)loka_value_int(entry->value, *precedence);
        else
            plan_to_set(turn, component->key, entry->key, entry->value);
    }
    return LOKA_OK;
}

/* What the entity no longer has is already as good as unset. */
static void unset_attributes(loka_turn_t *turn, const loka_entry_t *component)
{
    int index = loka_plan_find(turn->plan, component->key);
    if (index < 0 || component->value.type != LOKA_LIST)
        return;
    loka_innate_t *innate = &turn->plan->recipe.innate[index];
    LOKA_EACH (item, component->value) {
        const char *name = loka_value_text(*item, "");
        const loka_attribute_t *attribute =
            loka_component_attribute(innate->class->component, name, NULL);
        if (attribute && item - component->value.items <= LOKA_ATTRIBUTES_MAX)
            plan_to_set(turn, component->key, name,
                        loka_attribute_read(attribute, innate->class->initial));
        else if (!strcmp(name, "precedence"))
            innate->precedence = innate->class->component->precedence;
    }
}

static loka_status_t update(loka_turn_t *turn)
{
    loka_value_t changes = loka_argument(turn, 0);
    loka_value_t in = loka_value_get(changes, "in"), kind = loka_value_get(changes, "kind");
    loka_value_t detached = loka_value_get(changes, "detach");
    loka_value_t components = loka_value_get(changes, "components");
    loka_value_t unset = loka_value_get(changes, "unset");
    if (components.count > LOKA_COMPONENTS_MAX || unset.count > LOKA_COMPONENTS_MAX)
        return loka_fail(turn, LOKA_TOO_LARGE, "an entity can have %d components of its own",
                         LOKA_COMPONENTS_MAX);
    loka_plan_t *plan = loka_turn_plan(turn);
    turn->is_placing = true;

    if (in.type == LOKA_TEXT)
        LOKA_TRY(loka_plan_enter(turn, in.text));
    if (kind.type == LOKA_TEXT && kind.count <= LOKA_NAME_MAX)
        turn->kind = kind.count ? loka_library_intern(turn->realm->library, kind.text) : NULL;
    for (size_t i = 0; detached.type == LOKA_LIST && i < detached.count; i++) {
        int index = loka_plan_find(plan, loka_value_text(detached.items[i], ""));
        if (index >= 0)
            loka_plan_detach(plan, (size_t)index);
    }
    for (size_t i = 0; unset.type == LOKA_MAP && i < unset.count; i++)
        unset_attributes(turn, &unset.entries[i]);
    for (size_t i = 0; components.type == LOKA_MAP && i < components.count; i++)
        LOKA_TRY(update_component(turn, &components.entries[i]));
    return change_lending(turn, changes, false);
}

/* clang-format off */
#define COMMON_METHODS                                                                             \
    { "attach", attach, { { "component", LOKA_TEXT }, { "attributes", LOKA_MAP, true } } },        \
    { "detach", detach, { { "component", LOKA_TEXT } } },                                          \
    { "enter", enter, { { "environment", LOKA_TEXT } } },                                          \
    { "destroy", destroy },                                                                        \
    { "loka.get", loka_built_in_get, { { "attribute", LOKA_TEXT, true } }, .role = LOKA_VISITOR }, \
    { "loka.set", loka_built_in_set, { { "attribute", LOKA_TEXT }, { "value", LOKA_ANY } } },      \
    { "loka.describe", loka_built_in_describe },                                                   \
    { "loka.where", where },                                                                       \
    { "loka.update", update, { { "changes", LOKA_MAP } } },                                        \
    { "loka.reset", reset, { { "description", LOKA_MAP } } },                                      \
    { "loka.shelve", shelve },                                                                     \
    { "loka.migrate", migrate, { { "node", LOKA_TEXT } }, .role = LOKA_ADMIN },                    \
    { "loka.connect", loka_built_in_connect,                                                       \
      { { "other", LOKA_TEXT }, { "map", LOKA_MAP, true }, { "back", LOKA_MAP, true } } },         \
    { "loka.disconnect", loka_built_in_disconnect, { { "other", LOKA_TEXT } } },                   \
    { "loka.connections", loka_built_in_connections },                                             \
    { "loka.emit", loka_built_in_emit,                                                             \
      { { "event", LOKA_TEXT }, { "value", LOKA_ANY, true }, { "missed", LOKA_INT, true } } },     \
    { "loka.produce", loka_built_in_produce,                                                       \
      { { "event", LOKA_TEXT }, { "value", LOKA_ANY, true } } },                                   \
    { "loka.event", loka_built_in_event,                                                           \
      { { "number", LOKA_INT }, { "event", LOKA_TEXT }, { "value", LOKA_ANY } },                   \
      .role = LOKA_ADMIN },                                                                        \
    { "loka.link", loka_built_in_link, { { "terms", LOKA_MAP } }, .role = LOKA_ADMIN },            \
    { "loka.face", loka_built_in_face, { { "terms", LOKA_MAP } }, .role = LOKA_ADMIN },            \
    { "loka.unlink", loka_built_in_unlink, { { "stands", LOKA_BOOL } }, .role = LOKA_ADMIN },      \
    { "loka.connected", loka_built_in_connected, .role = LOKA_PRIVATE },                           \
    { "loka.disconnected", loka_built_in_disconnected, .role = LOKA_PRIVATE },                     \
    { "loka.told", loka_built_in_told, .role = LOKA_PRIVATE },                                     \
    { "loka.seek", loka_built_in_seek, .role = LOKA_PRIVATE },                                     \
    { "loka.forward", forward, .role = LOKA_PRIVATE }

const loka_component_t loka_entity_built_in = { .name = "loka", .methods = { COMMON_METHODS } };

const loka_component_t loka_environment_built_in = {
    .name = "loka",
    .size = sizeof(loka_lending_t),
    .attributes = { { LOKA_FIELD(loka_lending_t, enforce) }, { LOKA_FIELD(loka_lending_t, imbue) } },
    .methods = {
        { "create", loka_built_in_create, { { "description", LOKA_MAP } } },
        { "enforce", loka_built_in_enforce, { { "component", LOKA_TEXT }, { "attributes", LOKA_MAP, true } } },
        { "imbue", loka_built_in_imbue, { { "component", LOKA_TEXT }, { "attributes", LOKA_MAP, true } } },
        { "withdraw", loka_built_in_withdraw, { { "component", LOKA_TEXT } } },
        COMMON_METHODS,
    },
};
/* clang-format on */

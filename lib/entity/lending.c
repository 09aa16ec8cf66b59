/* An environment's own methods. Its entity keeps what it lends; its node copies that to the
 * catalogue in the same commit, and from there it reaches the members. */
#include "entity/state.h"
#include "entity/turn.h"
#include "value/check.h"
#include "value/pack.h"

static loka_lending_t *lending_of(loka_turn_t *turn)
{
    return loka_turn_touch(turn, turn->composition->count - 1);
}

void loka_entity_pack_lending(const loka_entity_t *entity, loka_buffer_t *out)
{
    const loka_part_t *part = &entity->composition->parts[entity->composition->count - 1];
    loka_state_pack(out, part->class, entity->state + part->offset, NULL);
}

static loka_status_t check_lent(loka_turn_t *turn, const char *name, loka_value_t attributes)
{
    const loka_component_t *component = loka_library_find(turn->realm->library, name, &turn->error);
    if (!component)
        return LOKA_NOT_FOUND;
    const loka_class_t *class = loka_library_class(turn->realm->library, name);
    LOKA_TRY(loka_state_configure(&turn->realm->arena, class,
                                  loka_allocate(turn, class->state_size), attributes,
                                  &turn->error));
    loka_value_t only = loka_value_get(attributes, "only");
    loka_value_t precedence = loka_value_get(attributes, "precedence");
    if ((only.type != LOKA_VOID && only.type != LOKA_LIST) ||
        (precedence.type != LOKA_VOID && precedence.type != LOKA_INT))
        return loka_error_set(&turn->error, LOKA_BAD_ARGUMENT,
                              "`only` must be a list of methods, and `precedence` a whole number");
    LOKA_EACH (method, only)
        LOKA_TRY(
            loka_component_check_method(component, loka_value_text(*method, ""), &turn->error));
    return LOKA_OK;
}

static loka_status_t refuse_too_many(loka_turn_t *turn)
{
    return loka_fail(turn, LOKA_TOO_LARGE, "an environment can lend %d components",
                     LOKA_COMPONENTS_MAX);
}

static loka_status_t lend(loka_turn_t *turn, loka_value_t *list, const char *name,
                          loka_value_t attributes)
{
    LOKA_TRY(loka_turn_note(turn, check_lent(turn, name, attributes)));
    *list = loka_value_with(&turn->realm->arena, *list, name,
                            attributes.type == LOKA_MAP ? attributes : loka_map(NULL, 0));
    const loka_lending_t *lending = lending_of(turn);
    if (lending->enforce.count + lending->imbue.count > LOKA_COMPONENTS_MAX)
        return refuse_too_many(turn);
    return LOKA_OK;
}

loka_status_t loka_turn_set_lending(loka_turn_t *turn, loka_value_t description, bool replaces_both)
{
    const loka_value_t given[] = { loka_value_get(description, "enforce"),
                                   loka_value_get(description, "imbue") };
    if (!turn->entity->is_environment)
        return given[0].count || given[1].count
                   ? loka_refuse(turn, "only an environment can enforce or imbue")
                   : LOKA_OK;
    if (given[0].count > LOKA_COMPONENTS_MAX || given[1].count > LOKA_COMPONENTS_MAX)
        return refuse_too_many(turn);
    loka_value_t *lists[] = { &lending_of(turn)->enforce, &lending_of(turn)->imbue };
    for (size_t i = 0; i < 2; i++) {
        if (given[i].type != LOKA_MAP && !replaces_both)
            continue;
        *lists[i] = loka_map(NULL, 0);
        turn->outcome.changes.lending = true;
    }
    for (size_t i = 0; i < 2; i++)
        for (size_t j = 0; given[i].type == LOKA_MAP && j < given[i].count; j++)
            LOKA_TRY(lend(turn, lists[i], given[i].entries[j].key, given[i].entries[j].value));
    return LOKA_OK;
}

loka_status_t loka_turn_answer_when_settled(loka_turn_t *turn)
{
    turn->outcome.changes.lending = true;
    return loka_turn_send(turn, &(loka_call_t){ "/naming", "settle", .answers = true }, LOKA_ADMIN);
}

static loka_status_t lend_argument(loka_turn_t *turn, loka_value_t *list)
{
    LOKA_TRY(lend(turn, list, loka_argument(turn, 0).text, loka_argument(turn, 1)));
    return loka_turn_answer_when_settled(turn);
}

loka_status_t loka_built_in_enforce(loka_turn_t *turn)
{
    return lend_argument(turn, &lending_of(turn)->enforce);
}

loka_status_t loka_built_in_imbue(loka_turn_t *turn)
{
    return lend_argument(turn, &lending_of(turn)->imbue);
}

static bool remove_from(loka_turn_t *turn, loka_value_t *list, const char *name)
{
    loka_entry_t *entries = loka_allocate(turn, list->count * sizeof *entries);
    size_t count = 0, before = list->count;
    for (size_t i = 0; i < before; i++)
        if (strcmp(list->entries[i].key, name) != 0)
            entries[count++] = list->entries[i];
    *list = loka_map(entries, count);
    return count < before;
}

loka_status_t loka_built_in_withdraw(loka_turn_t *turn)
{
    const char *name = loka_argument(turn, 0).text;
    bool was_enforced = remove_from(turn, &lending_of(turn)->enforce, name);
    if (!remove_from(turn, &lending_of(turn)->imbue, name) && !was_enforced)
        return loka_fail(turn, LOKA_NOT_FOUND, "%s does not lend '%s'", loka_name(turn), name);
    return loka_turn_answer_when_settled(turn);
}

loka_status_t loka_built_in_create(loka_turn_t *turn)
{
    loka_value_t description = loka_argument(turn, 0);
    if (loka_value_is_true(loka_value_get(description, "environment")))
        return loka_refuse(turn, "environments do not nest");
    if (loka_value_get(description, "record").type != LOKA_VOID && turn->role < LOKA_ADMIN)
        return loka_fail(turn, LOKA_FORBIDDEN, "creating from a record needs the admin role");
    description =
        loka_value_with(&turn->realm->arena, description, "in", loka_text(loka_name(turn)));
    const char *node = loka_value_text(loka_value_get(description, "node"), "nodes");
    if (strncmp(node, "node", 4) != 0)
        return loka_fail(turn, LOKA_NOT_FOUND, "there is no node '%s'", node);
    return loka_turn_send(turn,
                          &(loka_call_t){ loka_format(turn, "/%s", node), "create",
                                          LOKA_LIST_OF(description), .answers = true },
                          LOKA_ADMIN);
}

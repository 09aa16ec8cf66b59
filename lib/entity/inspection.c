/* Reading and setting attributes from outside, and describing an entity. */
#include "base/text.h"
#include "entity/state.h"
#include "entity/turn.h"
#include "value/check.h"

static const char *const source_names[] = { "enforced", "innate", "imbued", "built-in" };

static loka_status_t find_attribute(loka_turn_t *turn, int part, const char *component,
                                    const char *name, const loka_attribute_t **out)
{
    if (part < 0) {
        loka_suggestion_t suggestion = { component };
        for (size_t i = 0; i + 1 < turn->composition->count; i++)
            loka_suggestion_offer(&suggestion, turn->composition->parts[i].class->name);
        loka_fail(turn, LOKA_NOT_FOUND, "%s has no component '%s'%s", loka_name(turn), component,
                  loka_suggestion_hint(&suggestion));
        return LOKA_NOT_FOUND;
    }
    *out = loka_component_attribute(turn->composition->parts[part].class->component, name,
                                    &turn->error);
    if (*out)
        return LOKA_OK;
    loka_turn_note(turn, LOKA_NOT_FOUND);
    return LOKA_NOT_FOUND;
}

/* Returns the component, and leaves the attribute in `*path`: "" when there is no dot. */
static const char *split_path(loka_turn_t *turn, const char **path)
{
    size_t size = strcspn(*path, ".");
    const char *component = loka_arena_copy(&turn->realm->arena, *path, size);
    *path += size + ((*path)[size] == '.');
    return component;
}

static bool may_read(const loka_turn_t *turn, const loka_attribute_t *attribute)
{
    return attribute->shared || turn->role >= LOKA_BUILDER;
}

static loka_value_t read_part(loka_turn_t *turn, size_t part)
{
    const loka_class_t *class = turn->composition->parts[part].class;
    loka_entry_t *entries = loka_allocate(turn, class->attribute_count * sizeof *entries);
    size_t count = 0;
    for (size_t i = 0; i < class->attribute_count; i++) {
        const loka_attribute_t *attribute = &class->component->attributes[i];
        if (may_read(turn, attribute))
            entries[count++] =
                (loka_entry_t){ attribute->name,
                                loka_attribute_read(attribute, loka_turn_peek(turn, part)) };
    }
    return loka_map(entries, count);
}

loka_status_t loka_built_in_get(loka_turn_t *turn)
{
    const loka_composition_t *composition = turn->composition;
    const char *name = loka_value_text(loka_argument(turn, 0), NULL);
    if (!name) {
        loka_entry_t parts[LOKA_PARTS_MAX];
        size_t count = 0;
        for (size_t i = 0; i < composition->count; i++)
            if (composition->visible >> i & 1)
                parts[count++] =
                    (loka_entry_t){ composition->parts[i].class->name, read_part(turn, i) };
        return loka_reply(turn, loka_map(parts, count));
    }
    const char *component = split_path(turn, &name);
    int part = loka_composition_find(composition, component);
    if (part >= 0 && !*name)
        return loka_reply(turn, read_part(turn, (size_t)part));
    const loka_attribute_t *attribute;
    LOKA_TRY(find_attribute(turn, part, component, name, &attribute));
    if (!may_read(turn, attribute))
        return loka_fail(turn, LOKA_FORBIDDEN, "%s.%s is not shared with visitors", component,
                         name);
    return loka_reply(turn, loka_attribute_read(attribute, loka_turn_peek(turn, (size_t)part)));
}

static loka_status_t set(loka_turn_t *turn, int index, const char *component, const char *name,
                         loka_value_t value)
{
    const loka_attribute_t *attribute;
    LOKA_TRY(find_attribute(turn, index, component, name, &attribute));
    const loka_part_t *part = &turn->composition->parts[index];
    if (part->source == LOKA_ENFORCED)
        return loka_refuse(turn,
                           "%s is enforced by %s; change it there with `loka call %s enforce`",
                           component, turn->environment->name, turn->environment->name);
    LOKA_TRY(loka_turn_note(turn, loka_attribute_admit(&turn->realm->arena, component, attribute,
                                                       &value, &turn->error)));
    if (attribute->setter && !part->is_shadowed)
        return loka_turn_run_own(turn, (size_t)index,
                                 (size_t)loka_class_method(part->class, attribute->setter),
                                 LOKA_LIST_OF(value));
    loka_attribute_write(attribute, loka_turn_touch(turn, (size_t)index), value);
    return LOKA_OK;
}

loka_status_t loka_turn_set_innate(loka_turn_t *turn, const char *component, const char *attribute,
                                   loka_value_t value)
{
    const char *name = loka_library_intern(turn->realm->library, component);
    return set(turn, loka_composition_match(turn->composition, name, false), name, attribute,
               value);
}

loka_status_t loka_built_in_set(loka_turn_t *turn)
{
    const char *name = loka_argument(turn, 0).text;
    const char *component = split_path(turn, &name);
    if (!*name)
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "name the attribute as COMPONENT.ATTRIBUTE");
    return set(turn, loka_composition_find(turn->composition, component), component, name,
               loka_argument(turn, 1));
}

static loka_value_t describe_parts(loka_turn_t *turn)
{
    size_t count = turn->composition->count - 1;
    loka_value_t *items = loka_allocate(turn, count * sizeof *items);
    for (size_t i = 0; i < count; i++) {
        const loka_part_t *part = &turn->composition->parts[i];
        const char *state = part->class->is_missing     ? "missing"
                            : part->class->is_suspended ? "suspended"
                            : part->is_shadowed         ? "overridden"
                                                        : "running";
        items[i] = loka_value_clone(&turn->realm->arena,
                                    LOKA_MAP_OF({ "name", loka_text(part->class->name) },
                                                { "source", loka_text(source_names[part->source]) },
                                                { "precedence", loka_int(part->precedence) },
                                                { "state", loka_text(state) }));
    }
    return loka_list(items, count);
}

static loka_value_t describe_steps(loka_turn_t *turn)
{
    loka_arena_t *arena = &turn->realm->arena;
    const loka_composition_t *composition = turn->composition;
    loka_value_t *items = loka_allocate(turn, composition->order.count * sizeof *items);
    size_t count = 0;
    LOKA_EACH (step, composition->order) {
        loka_value_t item = loka_method_describe(arena, step->method);
        item = loka_value_with(arena, item, "component",
                               loka_text(composition->parts[step->part].class->name));
        item = loka_value_with(arena, item, "source", loka_text(source_names[step->source]));
        items[count++] = loka_value_with(arena, item, "filter", loka_bool(step->is_filter));
    }
    return loka_list(items, count);
}

static loka_value_t describe_events(loka_turn_t *turn, bool consumed)
{
    loka_arena_t *arena = &turn->realm->arena;
    const loka_composition_t *composition = turn->composition;
    LOKA_ARRAY(loka_value_t) rows = { 0 };
    for (size_t i = 0; i < composition->count; i++) {
        const loka_class_t *class = composition->parts[i].class;
        loka_face_t face = { 0 };
        if ((consumed ? composition->consuming : composition->visible) >> i & 1)
            loka_face_add(arena, &face, class, loka_turn_peek(turn, i), consumed);
        loka_value_t events = consumed ? face.consumes : face.produces;
        LOKA_EACH (event, events)
            LOKA_PUSH(rows, loka_value_clone(arena,
                                             LOKA_MAP_OF({ "name", event->items[0] },
                                                         { "type", event->items[1] },
                                                         { "component", loka_text(class->name) })));
    }
    loka_value_t list = loka_value_clone(arena, loka_list(rows.items, rows.count));
    free(rows.items);
    return list;
}

loka_status_t loka_built_in_describe(loka_turn_t *turn)
{
    const loka_entity_t *entity = turn->entity;
    loka_value_t node;
    LOKA_TRY(loka_invoke(turn, "loka.where", loka_void(), &node));
    loka_value_t components = describe_parts(turn), methods = describe_steps(turn);
    loka_value_t events = describe_events(turn, false), consumes = describe_events(turn, true);
    loka_value_t connections = loka_turn_describe_connections(turn);
    loka_value_t lends =
        entity->is_environment ? read_part(turn, turn->composition->count - 1) : loka_void();
    const char *environment = *turn->environment->name ? turn->environment->name : NULL;
    return loka_reply(
        turn, LOKA_MAP_OF(
                  { "name", loka_text(entity->name) }, { "environment", loka_text(environment) },
                  { "kind", loka_text(entity->kind) },
                  { "transient", loka_bool(entity->is_transient) }, { "node", node },
                  { "lends", lends }, { "components", components }, { "methods", methods },
                  { "events", events }, { "consumes", consumes }, { "connections", connections }));
}

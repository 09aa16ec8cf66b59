/* A component's description as a value, and checks of users' input against it. */
#include "base/text.h"
#include "entity/face.h"
#include "entity/state.h"
#include "value/check.h"

loka_status_t loka_component_check_attribute(const loka_component_t *component,
                                             const char *attribute, loka_value_t value,
                                             loka_error_t *error)
{
    const loka_attribute_t *found = loka_component_attribute(component, attribute, error);
    if (!found)
        return LOKA_NOT_FOUND;
    loka_arena_t arena = { 0 };
    loka_status_t status = loka_attribute_admit(&arena, component->name, found, &value, error);
    loka_arena_free(&arena);
    return status;
}

static bool offer_methods(loka_suggestion_t *suggestion, const loka_method_t *methods, size_t most)
{
    for (size_t i = 0; i < most && methods[i].name; i++) {
        if (methods[i].role == LOKA_PRIVATE)
            continue;
        if (!strcmp(methods[i].name, suggestion->wanted))
            return true;
        loka_suggestion_offer(suggestion, methods[i].name);
    }
    return false;
}

loka_status_t loka_component_check_method(const loka_component_t *component, const char *method,
                                          loka_error_t *error)
{
    loka_suggestion_t suggestion = { method };
    if (offer_methods(&suggestion, component->methods, LOKA_METHODS_MAX) ||
        offer_methods(&suggestion, component->filters, LOKA_FILTERS_MAX))
        return LOKA_OK;
    return loka_error_set(error, LOKA_NO_METHOD, "%s has no method '%s'%s", component->name, method,
                          loka_suggestion_hint(&suggestion));
}

loka_value_t loka_method_describe(loka_arena_t *arena, const loka_method_t *method)
{
    loka_value_t arguments[LOKA_ARGUMENTS_MAX];
    size_t count = 0;
    for (; count < LOKA_ARGUMENTS_MAX && method->arguments[count].name; count++) {
        const loka_parameter_t *parameter = &method->arguments[count];
        arguments[count] = loka_value_clone(
            arena, LOKA_MAP_OF({ "name", loka_text(parameter->name) },
                               { "type", loka_text(loka_type_name(parameter->type)) },
                               { "optional", loka_bool(parameter->optional) }));
    }
    return loka_value_clone(arena, LOKA_MAP_OF({ "name", loka_text(method->name) },
                                               { "role", loka_text(loka_role_name(method->role)) },
                                               { "arguments", loka_list(arguments, count) }));
}

static loka_value_t describe_methods(loka_arena_t *arena, const loka_method_t *methods, size_t most)
{
    loka_value_t *items = LOKA_ARENA_NEW(arena, loka_value_t, most);
    size_t count = 0;
    for (size_t i = 0; i < most && methods[i].name; i++)
        if (methods[i].role != LOKA_PRIVATE)
            items[count++] = loka_method_describe(arena, &methods[i]);
    return loka_list(items, count);
}

static loka_value_t describe_attribute(loka_arena_t *arena, const loka_attribute_t *attribute,
                                       const void *initial)
{
    return loka_value_clone(arena,
                            LOKA_MAP_OF({ "type", loka_text(loka_type_name(attribute->type)) },
                                        { "size", loka_int((int64_t)attribute->size) },
                                        { "choices", loka_text(attribute->choices) },
                                        { "shared", loka_bool(attribute->shared) },
                                        { "live", loka_bool(attribute->live) },
                                        { "initial", loka_attribute_read(attribute, initial) }));
}

static loka_value_t with_event(loka_arena_t *arena, loka_value_t events, loka_event_type_t event)
{
    return event.by_attribute
               ? events
               : loka_value_with(arena, events, event.name, loka_text(loka_event_type_text(event)));
}

loka_value_t loka_component_describe(loka_arena_t *arena, const loka_component_t *component)
{
    const void *initial = component->initial;
    if (!initial)
        initial = memset(loka_arena_allocate(arena, component->size), 0, component->size);
    loka_value_t attributes = loka_map(NULL, 0), events = loka_map(NULL, 0);
    for (size_t i = 0; i < LOKA_ATTRIBUTES_MAX && component->attributes[i].name; i++)
        attributes = loka_value_with(arena, attributes, component->attributes[i].name,
                                     describe_attribute(arena, &component->attributes[i], initial));
    for (size_t i = 0; i < LOKA_EVENTS_MAX && component->produces[i].name; i++)
        events = with_event(arena, events, component->produces[i]);
    loka_value_t consumes = loka_map(NULL, 0);
    for (size_t i = 0; i < LOKA_EVENTS_MAX && component->consumes[i].name; i++)
        consumes = with_event(arena, consumes, loka_consumer_type(&component->consumes[i]));
    return loka_value_clone(
        arena,
        LOKA_MAP_OF({ "name", loka_text(component->name) },
                    { "summary", loka_text(component->summary) },
                    { "precedence", loka_int(component->precedence) }, { "attributes", attributes },
                    { "methods", describe_methods(arena, component->methods, LOKA_METHODS_MAX) },
                    { "filters", describe_methods(arena, component->filters, LOKA_FILTERS_MAX) },
                    { "events", events }, { "consumes", consumes }));
}

/* The old choices must all remain. */
static bool keeps_choices(const char *before, const loka_component_t *component,
                          const loka_attribute_t *after)
{
    if (!after->choices || !before)
        return !after->choices;
    loka_arena_t arena = { 0 };
    bool keeps = true;
    char *rest = loka_arena_copy(&arena, before, strlen(before));
    for (const char *choice; keeps && (choice = strsep(&rest, "|"));)
        keeps = !loka_component_check_attribute(component, after->name, loka_text(choice), NULL);
    loka_arena_free(&arena);
    return keeps;
}

static bool holds_all_of(loka_value_t before, const loka_component_t *component,
                         const loka_attribute_t *after)
{
    const char *type = loka_value_text(loka_value_get(before, "type"), "");
    size_t size = (size_t)loka_value_int(loka_value_get(before, "size"), 0);
    if (after->type == LOKA_ANY)
        return true;
    if (!strcmp(type, "int") && after->type == LOKA_FLOAT)
        return after->size == sizeof(double);
    return !strcmp(type, loka_type_name(after->type)) && size <= after->size &&
           keeps_choices(loka_value_text(loka_value_get(before, "choices"), NULL), component,
                         after);
}

loka_status_t loka_component_check_upgrade(loka_value_t before, const loka_component_t *after,
                                           loka_error_t *error)
{
    loka_value_t attributes = loka_value_get(before, "attributes");
    for (size_t i = 0; i < LOKA_ATTRIBUTES_MAX && after->attributes[i].name; i++) {
        const loka_attribute_t *attribute = &after->attributes[i];
        loka_value_t old = loka_value_get(attributes, attribute->name);
        if (old.type != LOKA_VOID && !holds_all_of(old, after, attribute))
            return loka_error_set(
                error, LOKA_REFUSED,
                "%s.%s is stored as %s, and its new form (%s) cannot hold every such value; keep "
                "it as it was and add an attribute with another name",
                after->name, attribute->name, loka_value_text(loka_value_get(old, "type"), "?"),
                attribute->choices ? attribute->choices : loka_type_name(attribute->type));
    }
    return LOKA_OK;
}

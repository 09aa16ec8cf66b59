#include "entity/class.h"

#include "base/memory.h"
#include "base/text.h"
#include "entity/state.h"

#define COUNT_NAMED(list, count)                                                                   \
    while ((count) < LOKA_COUNT(list) && (list)[count].name)                                       \
    (count)++

loka_class_t *loka_class_new(loka_library_t *library, const loka_component_t *component)
{
    loka_class_t *class = LOKA_NEW(loka_class_t);
    class->component = component;
    class->name = loka_library_intern(library, component->name);
    COUNT_NAMED(component->attributes, class->attribute_count);
    COUNT_NAMED(component->methods, class->method_count);
    COUNT_NAMED(component->filters, class->filter_count);
    COUNT_NAMED(component->produces, class->event_count);
    COUNT_NAMED(component->consumes, class->consumer_count);
    COUNT_NAMED(component->jobs, class->job_count);
    for (size_t i = 0; i < class->method_count; i++)
        class->method_names[i] = loka_library_intern(library, component->methods[i].name);
    for (size_t i = 0; i < class->filter_count; i++) {
        class->saves_itself |= !strcmp(component->filters[i].name, "snapshot");
        class->restores_itself |= !strcmp(component->filters[i].name, "restore");
    }
    class->has_debts = class->restores_itself || component->attached;
    for (size_t i = 0; i < class->event_count; i++)
        class->names_events |= component->produces[i].by_attribute;
    for (size_t i = 0; i < class->consumer_count; i++)
        class->names_events |= component->consumes[i].by_attribute;

    class->counters_at = (component->size + 7) & ~(size_t)7;
    class->state_size =
        class->counters_at + (class->event_count + class->has_debts) * sizeof(uint64_t);
    class->initial = loka_heap_zeroed(class->state_size);
    if (component->initial)
        memcpy(class->initial, component->initial, component->size);
    loka_state_own(class, class->initial);
    return class;
}

void loka_class_destroy(loka_class_t *class)
{
    loka_state_free(class, class->initial);
    if (class->is_missing)
        free((void *)class->component);
    free(class->initial);
    free(class);
}

int loka_class_method(const loka_class_t *class, const char *name)
{
    for (size_t i = 0; i < class->method_count; i++)
        if (class->method_names[i] == name || !strcmp(class->method_names[i], name))
            return (int)i;
    return -1;
}

const loka_attribute_t *loka_component_attribute(const loka_component_t *component,
                                                 const char *name, loka_error_t *error)
{
    size_t count = 0;
    for (; count < LOKA_ATTRIBUTES_MAX && component->attributes[count].name; count++)
        if (!strcmp(component->attributes[count].name, name))
            return &component->attributes[count];
    if (!error)
        return NULL;
    loka_suggestion_t suggestion = { name };
    for (size_t i = 0; i < count; i++)
        loka_suggestion_offer(&suggestion, component->attributes[i].name);
    loka_error_set(error, LOKA_NOT_FOUND, "%s has no attribute '%s'%s", component->name, name,
                   loka_suggestion_hint(&suggestion));
    return NULL;
}

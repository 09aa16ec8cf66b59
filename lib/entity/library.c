#include "base/map.h"
#include "base/memory.h"
#include "base/status.h"
#include "base/text.h"
#include "entity/state.h"

#include <assert.h>

enum { STRUCT_MAX = 64 << 10 }; /* Each turn copies the structs that it touches. */

struct loka_library {
    loka_names_t classes, names;
    LOKA_ARRAY(loka_class_t *) replaced;
};

loka_library_t *loka_library_new(const loka_component_t *const *stock)
{
    loka_library_t *library = LOKA_NEW(loka_library_t);
    for (; stock && *stock; stock++) {
        loka_status_t status = loka_library_add(library, *stock, NULL);
        assert(status == LOKA_OK);
    }
    return library;
}

bool loka_library_is_replaced(const loka_library_t *library, const loka_class_t *class)
{
    LOKA_EACH (old, library->replaced)
        if (*old == class)
            return true;
    return false;
}

void loka_library_drop_replaced(loka_library_t *library)
{
    LOKA_EACH (class, library->replaced)
        loka_class_destroy(*class);
    library->replaced.count = 0;
}

void loka_library_destroy(loka_library_t **handle)
{
    loka_library_t *library = *handle;
    if (!library)
        return;
    loka_library_drop_replaced(library);
    void *item;
    LOKA_NAMES_EACH (item, &library->classes)
        loka_class_destroy(item);
    LOKA_NAMES_EACH (item, &library->names)
        free(item);
    loka_names_free(&library->classes);
    loka_names_free(&library->names);
    free(library->replaced.items);
    free(library);
    *handle = NULL;
}

const char *loka_library_intern(loka_library_t *library, const char *name)
{
    char *known = loka_names_get(&library->names, name);
    if (!known) {
        known = loka_heap_text(name);
        loka_names_put(&library->names, known, known);
    }
    return known;
}

static bool is_built_in(const char *method)
{
    static const char *const names[] = { "attach", "detach", "enter", "destroy" };
    for (size_t i = 0; i < LOKA_COUNT(names); i++)
        if (!strcmp(method, names[i]))
            return true;
    return !strncmp(method, "loka.", 5);
}

/* Every entry of a descriptor's lists starts with its name. */
static loka_status_t check_names(const void *list, size_t count, size_t stride, const char *what,
                                 loka_error_t *error)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = *(const char *const *)((const char *)list + i * stride);
        LOKA_TRY(loka_name_check(name, error));
        for (size_t j = 0; j < i; j++)
            if (!strcmp(name, *(const char *const *)((const char *)list + j * stride)))
                return loka_error_set(error, LOKA_BAD_ARGUMENT, "it has the %s '%s' twice", what,
                                      name);
    }
    return LOKA_OK;
}

static loka_status_t check_reference(const loka_class_t *class, const char *method,
                                     loka_error_t *error)
{
    if (!method || loka_class_method(class, method) >= 0)
        return LOKA_OK;
    return loka_error_set(error, LOKA_BAD_ARGUMENT, "it names the method '%s' but has none",
                          method);
}

static loka_status_t check_attribute(const loka_class_t *class, const loka_attribute_t *attribute,
                                     loka_error_t *error)
{
    static const loka_type_t types[] = { LOKA_ANY,  LOKA_VEC3, LOKA_QUAT, LOKA_VEC3,
                                         LOKA_TEXT, LOKA_VEC3, LOKA_TEXT };
    if (!strcmp(attribute->name, "only") || !strcmp(attribute->name, "precedence"))
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "no attribute can be called '%s', which world files use",
                              attribute->name);
    if (attribute->meaning && attribute->type != types[attribute->meaning])
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "with that meaning, '%s' must be a %s",
                              attribute->name, loka_type_name(types[attribute->meaning]));
    loka_arena_t arena = { 0 };
    loka_value_t initial = loka_attribute_read(attribute, class->initial);
    loka_status_t status = loka_attribute_admit(&arena, class->name, attribute, &initial, error);
    loka_arena_free(&arena);
    return status ? status : check_reference(class, attribute->setter, error);
}

static loka_status_t check_events(const loka_class_t *class, loka_error_t *error)
{
    const loka_component_t *component = class->component;
    for (size_t i = 0; i < class->event_count; i++)
        if (component->produces[i].by_attribute &&
            !loka_component_attribute(component, component->produces[i].name, error))
            return LOKA_NOT_FOUND;
    for (size_t i = 0; i < class->consumer_count; i++) {
        const loka_consumer_t *consumer = &component->consumes[i];
        LOKA_TRY(loka_name_check(consumer->name, error));
        if (!consumer->handler)
            return loka_error_set(error, LOKA_BAD_ARGUMENT, "'%s' has no handler", consumer->name);
        if (consumer->by_attribute && !loka_component_attribute(component, consumer->name, error))
            return LOKA_NOT_FOUND;
    }
    return LOKA_OK;
}

static loka_status_t check_class(const loka_class_t *class, loka_error_t *error)
{
    const loka_component_t *component = class->component;
    LOKA_TRY(check_names(component->attributes, class->attribute_count, sizeof(loka_attribute_t),
                         "attribute", error));
    LOKA_TRY(check_names(component->methods, class->method_count, sizeof(loka_method_t), "method",
                         error));
    LOKA_TRY(check_names(component->filters, class->filter_count, sizeof(loka_method_t), "filter",
                         error));
    LOKA_TRY(check_names(component->produces, class->event_count, sizeof(loka_event_type_t),
                         "event", error));
    LOKA_TRY(check_names(component->jobs, class->job_count, sizeof(loka_job_type_t), "job", error));
    LOKA_TRY(check_events(class, error));
    for (size_t i = 0; i < class->attribute_count; i++)
        LOKA_TRY(check_attribute(class, &component->attributes[i], error));
    for (size_t i = 0; i < class->method_count + class->filter_count; i++) {
        bool is_method = i < class->method_count;
        const loka_method_t *method =
            is_method ? &component->methods[i] : &component->filters[i - class->method_count];
        if (!method->handler)
            return loka_error_set(error, LOKA_BAD_ARGUMENT, "'%s' has no handler", method->name);
        if (is_method && method->role != LOKA_PRIVATE && is_built_in(method->name))
            return loka_error_set(error, LOKA_BAD_ARGUMENT,
                                  "the method '%s' is built in; extend it with a filter",
                                  method->name);
    }
    for (size_t i = 0; i < class->job_count; i++) {
        const loka_job_type_t *job = &component->jobs[i];
        if (!job->run || !job->then)
            return loka_error_set(error, LOKA_BAD_ARGUMENT, "the job '%s' needs `run` and `then`",
                                  job->name);
        LOKA_TRY(check_reference(class, job->then, error));
        LOKA_TRY(check_reference(class, job->progress, error));
    }
    return LOKA_OK;
}

/* What must hold before its struct can be read at all. */
static loka_status_t check_layout(const loka_component_t *component, loka_error_t *error)
{
    LOKA_TRY(loka_name_check(component->name ? component->name : "", error));
    if (strchr(component->name, '.') || !strcmp(component->name, "loka"))
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "its name cannot be 'loka' or contain '.'");
    if (component->size > STRUCT_MAX)
        return loka_error_set(error, LOKA_TOO_LARGE, "its struct is larger than %d KB",
                              STRUCT_MAX >> 10);
    for (size_t i = 0; i < LOKA_ATTRIBUTES_MAX && component->attributes[i].name; i++) {
        const loka_attribute_t *attribute = &component->attributes[i];
        if (!attribute->size || attribute->offset + attribute->size > component->size)
            return loka_error_set(error, LOKA_BAD_ARGUMENT,
                                  "the attribute '%s' lies outside its struct; set `.size`, and "
                                  "declare it with LOKA_FIELD",
                                  attribute->name);
    }
    return LOKA_OK;
}

static void install(loka_library_t *library, loka_class_t *class)
{
    loka_class_t *old = loka_names_put(&library->classes, class->name, class);
    if (old)
        LOKA_PUSH(library->replaced, old);
}

loka_status_t loka_library_add(loka_library_t *library, const loka_component_t *component,
                               loka_error_t *error)
{
    loka_error_t fault;
    if (check_layout(component, &fault) == LOKA_OK) {
        loka_class_t *class = loka_class_new(library, component);
        if (check_class(class, &fault) == LOKA_OK) {
            install(library, class);
            return LOKA_OK;
        }
        loka_class_destroy(class);
    }
    return loka_error_set(error, LOKA_BAD_ARGUMENT, "the component '%s' is faulty: %s",
                          component->name ? component->name : "", fault.message);
}

loka_class_t *loka_library_class(const loka_library_t *library, const char *name)
{
    loka_class_t *class = loka_names_get(&library->classes, name);
    return class && !class->is_missing ? class : NULL;
}

loka_class_t *loka_library_class_or_stand_in(loka_library_t *library, const char *name)
{
    typedef struct {
        loka_value_t stored;
    } stand_in_t;

    loka_class_t *class = loka_names_get(&library->classes, name);
    if (class)
        return class;
    loka_component_t *component = LOKA_NEW(loka_component_t);
    component->name = loka_library_intern(library, name);
    component->size = sizeof(stand_in_t);
    component->attributes[0] = (loka_attribute_t){ LOKA_FIELD(stand_in_t, stored) };
    class = loka_class_new(library, component);
    class->is_missing = true;
    install(library, class);
    return class;
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(loka_class_t *const *)a)->name, (*(loka_class_t *const *)b)->name);
}

const loka_class_t **loka_library_classes(const loka_library_t *library)
{
    const loka_class_t **classes = loka_map_list(&library->classes.map);
    size_t count = 0;
    for (size_t i = 0; classes[i]; i++)
        if (!classes[i]->is_missing)
            classes[count++] = classes[i];
    classes[count] = NULL;
    qsort(classes, count, sizeof(void *), by_name);
    return classes;
}

const loka_component_t *loka_library_find(const loka_library_t *library, const char *name,
                                          loka_error_t *error)
{
    const loka_class_t *class = loka_library_class(library, name);
    if (class)
        return class->component;
    loka_suggestion_t suggestion = { name };
    LOKA_NAMES_EACH (class, &library->classes)
        if (!class->is_missing)
            loka_suggestion_offer(&suggestion, class->name);
    loka_error_set(error, LOKA_NOT_FOUND, "there is no component '%s'%s", name,
                   loka_suggestion_hint(&suggestion));
    return NULL;
}

#include "entity/composition.h"
#include "entity/state.h"

int loka_composition_find(const loka_composition_t *composition, const char *component)
{
    for (size_t i = 0; i + 1 < composition->count; i++)
        if (!strcmp(composition->parts[i].class->name, component))
            return (int)i;
    return -1;
}

int loka_composition_match(const loka_composition_t *composition, const char *component,
                           bool is_lent)
{
    for (size_t i = 0; i < composition->count; i++)
        if (composition->parts[i].class->name == component &&
            loka_part_is_lent(&composition->parts[i]) == is_lent)
            return (int)i;
    return -1;
}

typedef struct {
    loka_composition_t *composition;
    loka_library_t *library;
    loka_value_t enforce, imbue;
} builder_t;

static loka_part_t *add_part(loka_composition_t *composition, loka_part_t part)
{
    part.offset = composition->state_size;
    composition->state_size += part.class->state_size;
    composition->parts[composition->count] = part;
    return &composition->parts[composition->count++];
}

static void configure(loka_arena_t *arena, loka_part_t *part, loka_value_t attributes)
{
    /* Each was checked when it was lent. One that new code has dropped must not stop the rest. */
    for (size_t i = 0; attributes.type == LOKA_MAP && i < attributes.count; i++)
        loka_state_configure(arena, part->class, part->initial, loka_map(&attributes.entries[i], 1),
                             NULL);
    part->precedence =
        (int)loka_value_int(loka_value_get(attributes, "precedence"), part->precedence);
}

static void add_lent(builder_t *builder, loka_value_t lent, loka_source_t source)
{
    for (size_t i = 0; lent.type == LOKA_MAP && i < lent.count && i < LOKA_COMPONENTS_MAX; i++) {
        const loka_class_t *class =
            loka_library_class_or_stand_in(builder->library, lent.entries[i].key);
        /* An innate component overrides an imbued one of the same name altogether. */
        if (builder->composition->count + 1 == LOKA_PARTS_MAX ||
            loka_composition_match(builder->composition, class->name, true) >= 0 ||
            loka_composition_match(builder->composition, class->name, false) >= 0)
            continue;
        loka_part_t *part =
            add_part(builder->composition,
                     (loka_part_t){ class, source, class->component->precedence,
                                    .initial = loka_heap_copy(class->initial, class->state_size) });
        loka_arena_t arena = { 0 };
        configure(&arena, part, loka_value_get(builder->imbue, class->name));
        configure(&arena, part, loka_value_get(builder->enforce, class->name));
        loka_state_own(class, part->initial);
        loka_arena_free(&arena);
    }
}

/* With no method named: whether it lends all of them. */
static bool lends(loka_value_t lent, const char *component, const char *method)
{
    loka_value_t attributes = loka_value_get(lent, component);
    loka_value_t only = loka_value_get(attributes, "only");
    if (only.type != LOKA_LIST)
        return attributes.type == LOKA_MAP;
    LOKA_EACH (item, only)
        if (method && !strcmp(loka_value_text(*item, ""), method))
            return true;
    return false;
}

/* Where in the search a part's method stands; -1 when it is not lent at all. */
static int rank_of(const builder_t *builder, const loka_part_t *part, const char *method)
{
    if (!loka_part_is_lent(part))
        return (int)part->source;
    if (lends(builder->enforce, part->class->name, method))
        return LOKA_ENFORCED;
    return lends(builder->imbue, part->class->name, method) ? LOKA_IMBUED : -1;
}

static void add_step(builder_t *builder, uint8_t index, const loka_method_t *method, bool is_filter)
{
    loka_composition_t *composition = builder->composition;
    const loka_part_t *part = &composition->parts[index];
    loka_step_t step = { method, index, is_filter, part->source };
    if (is_filter && !strcmp(method->name, "snapshot")) {
        LOKA_PUSH(composition->snapshot.steps, step);
        return;
    }
    if (is_filter && !strcmp(method->name, "restore")) {
        LOKA_PUSH(composition->restore.steps, step);
        return;
    }
    int rank = rank_of(builder, part, method->name);
    if (rank < 0 || part->is_shadowed || (!is_filter && method->role == LOKA_PRIVATE))
        return;

    /* An insertion sort, which keeps the order of attachment among equals. */
    step.source = (loka_source_t)rank;
    LOKA_PUSH(composition->order, step);
    loka_step_t *at = &composition->order.items[composition->order.count - 1];
    for (; at > composition->order.items; at--) {
        if (at[-1].source < step.source ||
            (at[-1].source == step.source &&
             composition->parts[at[-1].part].precedence >= part->precedence))
            break;
        at[0] = at[-1];
    }
    *at = step;
}

static void survey_part(builder_t *builder, uint8_t index)
{
    loka_composition_t *composition = builder->composition;
    const loka_part_t *part = &composition->parts[index];
    const loka_component_t *component = part->class->component;
    for (size_t i = 0; i < part->class->filter_count; i++)
        add_step(builder, index, &component->filters[i], true);
    for (size_t i = 0; i < part->class->method_count; i++)
        add_step(builder, index, &component->methods[i], false);

    if (part->source == LOKA_ENFORCED && part->class->is_missing)
        composition->lacks_enforced = part->class->name;
    bool consumes =
        part->class->consumer_count && !part->is_shadowed && rank_of(builder, part, NULL) >= 0;
    composition->consuming |= (uint64_t)consumes << index;
    composition->naming_events |= (uint64_t)part->class->names_events << index;
    composition->senses |= component->senses && !part->is_shadowed;
    if (loka_composition_find(composition, part->class->name) != index)
        return;
    composition->visible |= UINT64_C(1) << index;
    for (size_t i = 0; i < part->class->attribute_count; i++) {
        loka_place_t place = { index, &component->attributes[i] };
        loka_meaning_t meaning = place.attribute->meaning;
        if (meaning == LOKA_IS_HOLDER)
            LOKA_PUSH(composition->holders, place);
        else if (meaning && !composition->meanings[meaning].attribute)
            composition->meanings[meaning] = place;
    }
}

static void build_chains(loka_composition_t *composition)
{
    LOKA_EACH (step, composition->order) {
        loka_chain_t *chain = loka_names_get(&composition->chains, step->method->name);
        if (!chain) {
            chain = LOKA_NEW(loka_chain_t);
            loka_names_put(&composition->chains, step->method->name, chain);
        }
        /* The method that will run says who may call; with none, the first filter does. */
        bool has_method = false;
        LOKA_EACH (earlier, chain->steps)
            has_method |= !earlier->is_filter;
        if (!chain->steps.count || (!step->is_filter && !has_method))
            chain->role = step->method->role ? step->method->role : LOKA_BUILDER;
        LOKA_PUSH(chain->steps, *step);
    }
}

static loka_composition_t *build(loka_library_t *library, const loka_recipe_t *recipe)
{
    loka_composition_t *composition = LOKA_NEW(loka_composition_t);
    composition->parts = loka_heap_zeroed(LOKA_PARTS_MAX * sizeof(loka_part_t));
    loka_value_t lending = recipe->lender ? recipe->lender->lending : loka_void();
    builder_t builder = { composition, library, loka_value_get(lending, "enforce"),
                          loka_value_get(lending, "imbue") };

    add_lent(&builder, builder.enforce, LOKA_ENFORCED);
    for (size_t i = 0; i < recipe->count; i++) {
        const loka_class_t *class = recipe->innate[i].class;
        add_part(composition, (loka_part_t){ class, LOKA_INNATE, recipe->innate[i].precedence,
                                             lends(builder.enforce, class->name, NULL),
                                             .initial = class->initial });
    }
    add_lent(&builder, builder.imbue, LOKA_IMBUED);
    add_part(composition, (loka_part_t){ recipe->built_in, LOKA_BUILT_IN,
                                         .initial = recipe->built_in->initial });
    composition->parts =
        loka_heap_resize(composition->parts, composition->count * sizeof(loka_part_t));

    for (size_t i = 0; i < composition->count; i++)
        survey_part(&builder, (uint8_t)i);
    build_chains(composition);
    return composition;
}

/* Keys are text, so that the map by name can hold them. */
static void add_to_key(loka_buffer_t *key, uint64_t number)
{
    do {
        *loka_buffer_extend(key, 1) = (uint8_t)(0x80 | number);
    } while (number >>= 7);
    *loka_buffer_extend(key, 1) = ',';
}

loka_composition_t *loka_compose(loka_compositions_t *cache, loka_library_t *library,
                                 const loka_recipe_t *recipe)
{
    cache->key.size = 0;
    add_to_key(&cache->key, recipe->lender ? recipe->lender->version : 0);
    add_to_key(&cache->key, (uintptr_t)recipe->built_in);
    for (size_t i = 0; i < recipe->count; i++) {
        add_to_key(&cache->key, (uintptr_t)recipe->innate[i].class);
        add_to_key(&cache->key, (uint32_t)recipe->innate[i].precedence);
    }
    *loka_buffer_extend(&cache->key, 1) = 0;

    loka_composition_t *composition = loka_names_get(&cache->by_key, (char *)cache->key.data);
    if (!composition) {
        composition = build(library, recipe);
        composition->key = loka_heap_text((char *)cache->key.data);
        loka_names_put(&cache->by_key, composition->key, composition);
    }
    return composition;
}

static void destroy(loka_composition_t *composition)
{
    for (loka_part_t *part = composition->parts; part < composition->parts + composition->count;
         part++) {
        if (!loka_part_is_lent(part))
            continue;
        loka_state_free(part->class, part->initial);
        free(part->initial);
    }
    loka_chain_t *chain;
    LOKA_NAMES_EACH (chain, &composition->chains) {
        free(chain->steps.items);
        free(chain);
    }
    loka_names_free(&composition->chains);
    free(composition->snapshot.steps.items);
    free(composition->restore.steps.items);
    free(composition->holders.items);
    free(composition->order.items);
    free(composition->parts);
    free(composition->key);
    free(composition);
}

void loka_compositions_sweep(loka_compositions_t *cache)
{
    loka_composition_t **all = loka_map_list(&cache->by_key.map);
    for (loka_composition_t **composition = all; *composition; composition++)
        if (!(*composition)->users)
            destroy(loka_names_remove(&cache->by_key, (*composition)->key));
    free(all);
    cache->sweep_at = 2 * cache->by_key.map.count + 256;
}

void loka_compositions_free(loka_compositions_t *cache)
{
    loka_compositions_sweep(cache);
    loka_names_free(&cache->by_key);
    loka_buffer_free(&cache->key);
}

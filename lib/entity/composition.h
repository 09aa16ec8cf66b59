/* One distinct set of components, with its layout and its dispatch chains worked out once for all
 * the entities that have it. */
#ifndef LOKA_ENTITY_COMPOSITION_H
#define LOKA_ENTITY_COMPOSITION_H

#include "base/map.h"
#include "base/memory.h"
#include "entity/class.h"
#include "entity/realm.h"

enum { LOKA_PARTS_MAX = 64 };

typedef enum { LOKA_ENFORCED, LOKA_INNATE, LOKA_IMBUED, LOKA_BUILT_IN } loka_source_t;

typedef struct {
    const loka_class_t *class;
    loka_source_t source;
    int precedence;
    bool is_shadowed; /* Innate, but the environment enforces the same component, so it sleeps. */
    size_t offset;
    void *initial; /* For a lent part, as the environment configured it. */
} loka_part_t;

static inline bool loka_part_is_lent(const loka_part_t *part)
{
    return part->source == LOKA_ENFORCED || part->source == LOKA_IMBUED;
}

typedef struct {
    const loka_method_t *method;
    uint8_t part;
    bool is_filter;
    loka_source_t source;
} loka_step_t;

/* The filters that a call meets, then the methods of that name, of which only the first runs. */
typedef struct {
    loka_role_t role;
    LOKA_ARRAY(loka_step_t) steps;
} loka_chain_t;

typedef struct {
    uint8_t part;
    const loka_attribute_t *attribute;
} loka_place_t;

typedef struct loka_composition {
    size_t users, count, state_size;
    loka_part_t *parts; /* Enforced, innate, imbued, then the built-in one. */
    uint64_t visible, consuming, naming_events; /* A bit for each such part. */
    bool senses;
    const char *lacks_enforced;    /* An enforced component whose code is missing, if any. */
    LOKA_ARRAY(loka_step_t) order; /* Every public method and filter, in dispatch order. */
    loka_names_t chains;
    loka_chain_t snapshot, restore;
    loka_place_t meanings[LOKA_IS_SIZE + 1];
    LOKA_ARRAY(loka_place_t) holders;
    char *key;
} loka_composition_t;

typedef struct {
    const loka_class_t *class;
    int precedence;
} loka_innate_t;

typedef struct {
    const loka_environment_t *lender; /* NULL for none. */
    const loka_class_t *built_in;
    loka_innate_t innate[LOKA_COMPONENTS_MAX];
    size_t count;
} loka_recipe_t;

typedef struct {
    loka_names_t by_key;
    loka_buffer_t key;
    size_t sweep_at;
} loka_compositions_t;

loka_composition_t *loka_compose(loka_compositions_t *cache, loka_library_t *library,
                                 const loka_recipe_t *recipe);
/* Frees those with no users; not during a turn. */
void loka_compositions_sweep(loka_compositions_t *cache);
void loka_compositions_free(loka_compositions_t *cache);

/* The index of the part that the name means to users; -1 when there is none. */
int loka_composition_find(const loka_composition_t *composition, const char *component);
/* The same by interned name, among the lent parts or among the others. */
int loka_composition_match(const loka_composition_t *composition, const char *component,
                           bool is_lent);

#endif

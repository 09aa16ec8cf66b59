/* The test kit: runs components as a node does, in one process, with no cluster and simulated time.
 *
 *     loka_kit_t *kit = loka_kit_new(&(loka_kit_options_t){ .components = { &door_component } });
 *     loka_kit_create(kit, "{name: gate, components: {door: {close_after_s: 3}}}");
 *     assert(loka_kit_call(kit, "gate", "open")->status == LOKA_OK);
 *     loka_kit_advance(kit, 3);
 *     assert(!loka_value_is_true(loka_kit_get(kit, "gate", "door.open")));
 *     loka_kit_destroy(&kit);
 *
 * Values are written in YAML, as in a world file, and formatted as by printf. Each function returns
 * once all that follows from it without time passing has happened: calls between entities, their
 * results, and jobs. Whatever it returns lasts as long as the kit. One thread. */
#ifndef LOKA_KIT_H
#define LOKA_KIT_H

#include <loka/component.h>

typedef struct loka_kit loka_kit_t;

enum { LOKA_KIT_COMPONENTS_MAX = 32 };

typedef struct {
    const loka_component_t *components[LOKA_KIT_COMPONENTS_MAX]; /* Beside the stock ones. */
    uint64_t seed;                                               /* For loka_random. */
    double lag_s; /* How late loka_near learns of changes, as on a busy cluster. */
    double job_s; /* How long each job seems to take. */
} loka_kit_options_t;

typedef struct {
    bool is_waiting;      /* The call was deferred. The rest is filled in when it is answered. */
    loka_status_t status; /* LOKA_UNKNOWN while it waits. */
    loka_value_t result;
    const char *message; /* The error's; otherwise "". */
} loka_kit_outcome_t;

/* A faulty component, like YAML that cannot be read, is a mistake in the test: the kit says what is
 * wrong on standard error, and aborts. */
LOKA_API loka_kit_t *loka_kit_new(const loka_kit_options_t *options);
/* Clears `*kit`; harmless on NULL. */
LOKA_API void loka_kit_destroy(loka_kit_t **kit);

/* Adds a component, or gives entities a new version of one, as saving its file does. */
LOKA_API void loka_kit_define_component(loka_kit_t *kit, const loka_component_t *component);
/* The same, from a .c, .rules or .lua file, which is built as `loka up` builds it. */
LOKA_API void loka_kit_load(loka_kit_t *kit, const char *path);
/* `components` is {COMPONENT: {ATTRIBUTE: VALUE}}. */
LOKA_API void loka_kit_define_kind(loka_kit_t *kit, const char *kind, const char *components);
/* Takes a description: a map of `name` and, as needed, `in`, `kind`, `components`, `transient`,
 * or `environment: true` with `enforce` and `imbue`. */
LOKA_API LOKA_PRINTF(2) const loka_kit_outcome_t *loka_kit_create(loka_kit_t *kit,
                                                                  const char *description, ...);
/* `call` is the method, then its arguments with commas between: "move [0, 1, 0], [0, 0, 0, 1]". */
LOKA_API LOKA_PRINTF(3) const loka_kit_outcome_t *loka_kit_call(loka_kit_t *kit, const char *name,
                                                                const char *call, ...);
/* Who makes the calls that follow; at first "kit", an admin. */
LOKA_API void loka_kit_act_as(loka_kit_t *kit, const char *caller, loka_role_t role);

/* Lets timers run. */
LOKA_API void loka_kit_advance(loka_kit_t *kit, double seconds);
/* Stores every entity and brings it back, as a restart does. Transient ones come back too. */
LOKA_API void loka_kit_restart(loka_kit_t *kit);

/* `attribute` is COMPONENT.ATTRIBUTE. Void when there is no such thing. */
LOKA_API loka_value_t loka_kit_get(loka_kit_t *kit, const char *name, const char *attribute);
/* Those produced since this was last called, oldest first: [[SOURCE, EVENT, VALUE]]. */
LOKA_API loka_value_t loka_kit_take_events(loka_kit_t *kit);
/* Whether no timer runs and no job or call is under way. */
LOKA_API bool loka_kit_is_idle(loka_kit_t *kit);
/* A value to compare with, through loka_value_equal. */
LOKA_API LOKA_PRINTF(2) loka_value_t loka_kit_value(loka_kit_t *kit, const char *yaml, ...);

#endif

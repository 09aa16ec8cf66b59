/* A module in its own process: a program that consumes and produces events, and has methods.
 *
 *     loka_module_t *module = loka_module_new(
 *         client, &(loka_module_options_t){ .component = &door_component }, &error);
 *     while (module && loka_module_poll(module, 1, &error) == LOKA_OK)
 *         continue;
 *     loka_module_destroy(&module);
 *
 * An entity with the stock component `module` stands in for it on a node, and holds what arrives
 * until the program takes it. One thread, the client's. docs/modules.md has the limits. */
#ifndef LOKA_MODULE_H
#define LOKA_MODULE_H

#include <loka/client.h>
#include <loka/component.h>

typedef struct loka_module loka_module_t;

/* An event or a call. */
typedef struct {
    const char *name;     /* Of the event, or the method. */
    const char *source;   /* The producer, or the caller. */
    loka_value_t value;   /* The event's, or the list of arguments. */
    loka_ticket_t ticket; /* For answering a call; 0 for an event. */
    int64_t missed;       /* How many events were lost just before this one. */
    loka_role_t role;     /* The caller's. */
} loka_delivery_t;

typedef struct {
    const char *name;
    loka_role_t role; /* Who may call it; builders by default. */
} loka_module_method_t;

/* May use the client, waiting included. `delivery` dies on return. */
typedef void loka_on_delivery_t(void *context, loka_module_t *module,
                                const loka_delivery_t *delivery);

typedef struct {
    /* By default $LOKA_MODULE, which a `process:` entry sets. Any other entity is created if it is
     * missing, in `environment` when that is given. */
    const char *name, *environment;

    /* Either a component, which is borrowed. Its state lives in this process, its jobs run on this
     * thread, and it cannot sense neighbours... */
    const loka_component_t *component;
    const char *load; /* In its place, for admins: the name of one of the world's components. */

    /* ...or these. Each list is NULL, or ends at an entry with no name. */
    const loka_event_type_t *consumes, *produces;
    const loka_module_method_t *methods;
    loka_on_delivery_t *on_event, *on_call; /* For loka_module_poll. */
    void *context;
} loka_module_options_t;

/* Borrows the client. Returns once the module is served, in place of any program that served it. */
LOKA_API loka_module_t *loka_module_new(loka_client_t *client, const loka_module_options_t *options,
                                        loka_error_t *error);
/* Waits for what it has sent. What it has not taken is left for the next program. */
LOKA_API void loka_module_destroy(loka_module_t **module);

/* Waits up to `timeout_s`, and runs the component or the callbacks on what has come. It rides out
 * an outage, and fails only when another program has taken its place, or it is forbidden. */
LOKA_API loka_status_t loka_module_poll(loka_module_t *module, double timeout_s,
                                        loka_error_t *error);
/* In place of callbacks: the same, but gives one delivery, which holds until the next, or NULL. */
LOKA_API loka_status_t loka_module_next(loka_module_t *module, double timeout_s,
                                        const loka_delivery_t **delivery, loka_error_t *error);

/* Each leaves by the next poll. What the node refuses is reported on standard error. */
LOKA_API void loka_module_produce(loka_module_t *module, const char *event, loka_value_t value);
LOKA_API void loka_module_answer(loka_module_t *module, loka_ticket_t ticket, loka_value_t result);
LOKA_API void loka_module_fail(loka_module_t *module, loka_ticket_t ticket, loka_status_t status,
                               const char *message);

#endif

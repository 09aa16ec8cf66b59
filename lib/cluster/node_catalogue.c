/* Following the catalogue: code, suspensions, kinds and what environments lend. */
#include "cluster/node_state.h"

static void define_component(loka_node_t *node, const char *name, loka_value_t entry)
{
    /* Entities may still have one that the world has dropped. */
    if (entry.type == LOKA_VOID)
        return;
    const loka_node_options_t *options = &node->options;
    loka_error_t error;
    const loka_component_t *component = options->load(
        options->context, name, loka_value_slice(loka_value_get(entry, "code")), &error);
    uint32_t version = (uint32_t)loka_hash(loka_value_slice(loka_value_get(entry, "hash")));
    if (!component ||
        loka_realm_define_component(node->realm, component, version, &error) != LOKA_OK) {
        loka_log_line(LOKA_LOG_ERROR, "cannot load the component %s: %s", name, error.message);
        if (component)
            options->unload(options->context, component);
        return;
    }
    const loka_component_t *old =
        loka_names_put(&node->modules, component->name, (void *)component);
    if (old)
        LOKA_PUSH(node->retired, old);
    /* Jobs of the old code finish on it. */
    node_unload_retired(node);
}

static void suspend(loka_node_t *node, const char *name, loka_value_t entry)
{
    loka_realm_suspend(node->realm, name, entry.type != LOKA_VOID);
    if (entry.type == LOKA_VOID)
        return;
    /* Or else those that are queued would take this node down as well. */
    LOKA_EACH (running, node->jobs)
        if (!strcmp(running->job->component, name))
            running->job->is_cancelled = true;
    loka_log_line(LOKA_LOG_WARNING, "%s is suspended: it %s in '%s' of %s", name,
                  loka_value_text(loka_value_get(entry, "cause"), "failed"),
                  loka_value_text(loka_value_get(entry, "method"), "?"),
                  loka_value_text(loka_value_get(entry, "entity"), "?"));
}

static void define_kind(loka_node_t *node, const char *name, loka_value_t entry)
{
    loka_realm_define_kind(node->realm, name, entry);
}

static void define_environment(loka_node_t *node, const char *name, loka_value_t entry)
{
    if (!*name)
        return;
    loka_realm_define_environment(node->realm, name, entry);
    node_link_stream(node, loka_realm_environment(node->realm, name));
}

void node_apply_shelves(loka_node_t *node, loka_value_t shelves)
{
    static const struct {
        const char *name;
        void (*apply)(loka_node_t *node, const char *key, loka_value_t entry);
    } order[] = {
        { "component", define_component },
        { "suspended", suspend },
        { "kind", define_kind },
        { "environment", define_environment },
    };
    for (size_t i = 0; i < LOKA_COUNT(order); i++) {
        loka_value_t changes = loka_value_get(shelves, order[i].name);
        LOKA_EACH (change, changes) {
            loka_value_t entry;
            loka_unpack_own(&node->news, loka_value_slice(loka_value_at(*change, 1)), &entry, NULL);
            order[i].apply(node, loka_value_text(loka_value_at(*change, 0), ""), entry);
        }
    }
}

static void unload_all_retired(loka_node_t *node)
{
    LOKA_EACH (component, node->retired)
        node->options.unload(node->options.context, *component);
    node->retired.count = 0;
}

void node_unload_retired(loka_node_t *node)
{
    if (!node->jobs.count && !loka_realm_keeps_old_code(node->realm))
        unload_all_retired(node);
}

void node_free_modules(loka_node_t *node)
{
    const loka_component_t *component;
    LOKA_NAMES_EACH (component, &node->modules)
        LOKA_PUSH(node->retired, component);
    unload_all_retired(node);
    loka_names_free(&node->modules);
    free(node->retired.items);
}

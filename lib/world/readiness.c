/* A module consumes nothing until its program has said what it wants. So an apply gives new
 * processes a moment to, and whatever is done next reaches them. */
#include "bus/bus.h"
#include "world/plan.h"

static const double patience_s = 3, look_every_s = 0.05;

static bool is_unserved(const loka_remote_t *remote, const char *name)
{
    loka_value_t methods;
    loka_status_t status =
        loka_client_ask(remote->client, name, "loka.get", LOKA_LIST_OF(loka_text("module.methods")),
                        &methods, NULL);
    bool is_void = methods.type == LOKA_VOID;
    loka_value_free(&methods);
    return status == LOKA_OK && is_void;
}

void loka_plan_await_processes(const loka_plan_t *plan)
{
    double until_s = loka_clock_now().steady_s + patience_s;
    LOKA_EACH (step, plan->arriving) {
        loka_value_t processes =
            loka_map(plan->world->processes.items, plan->world->processes.count);
        while (loka_value_get(processes, (*step)->name).type != LOKA_VOID &&
               loka_clock_now().steady_s < until_s && is_unserved(plan->remote, (*step)->name))
            loka_client_poll(plan->remote->client, look_every_s);
    }
}

#include "roster.h"
#include "process.h"

#include "base/map.h"
#include "base/memory.h"

enum { TEND_EVERY_MS = 200 };

static const double handover_s = PROCESS_GRACE_S + 1; /* For a live node to stop its copy. */

struct roster {
    uv_timer_t timer;
    const loka_service_t *service;
    loka_node_t *node;
    loka_courier_t *courier;
    loka_names_t processes;
    loka_value_t members;            /* Oldest first. */
    int64_t table, catalogue, shelf; /* The versions that it has seen. */
    bool is_asking, must_read, is_leaving, is_closed;
};

/* ---- Following the table and the `process` shelf ---- */

static void follow(roster_t *roster);

static void take_entry(roster_t *roster, const char *name, loka_value_t entry)
{
    process_t *process = loka_names_get(&roster->processes, name);
    if (!process) {
        process = process_new(name, roster->service, roster->courier);
        loka_names_put(&roster->processes, process->name, process);
    }
    bool may_run_elsewhere =
        process->entry.type != LOKA_VOID && !process->child &&
        !loka_value_equal(loka_value_get(process->entry, "host"), loka_value_get(entry, "host"));
    process_tend(process, false, 0);
    process->start_at_s = may_run_elsewhere ? loka_clock_now().steady_s + handover_s : 0;
    loka_value_free(&process->entry);
    process->entry = loka_value_copy(entry);
}

static void on_shelf(void *context, loka_value_t result, const loka_error_t *error)
{
    roster_t *roster = context;
    roster->is_asking = false;
    if (error || roster->is_closed)
        return;
    loka_value_t entries = loka_value_get(result, "entries");
    LOKA_EACH (entry, entries)
        take_entry(roster, loka_value_text(loka_value_at(*entry, 0), ""), loka_value_at(*entry, 1));
    roster->shelf = loka_value_int(loka_value_get(result, "version"), roster->shelf);
    roster->must_read = loka_value_is_true(loka_value_get(result, "more"));
    follow(roster);
}

static void on_table(void *context, loka_value_t result, const loka_error_t *error)
{
    roster_t *roster = context;
    roster->is_asking = false;
    if (error || roster->is_closed)
        return;
    loka_value_t table = loka_value_get(result, "table");
    if (table.type == LOKA_MAP) {
        loka_value_free(&roster->members);
        roster->members = loka_value_copy(loka_value_get(table, "members"));
        roster->table = loka_value_int(loka_value_get(table, "version"), 0);
    }
    int64_t catalogue = loka_value_int(loka_value_get(result, "catalogue"), 0);
    if (catalogue > roster->catalogue) {
        roster->catalogue = catalogue;
        roster->must_read = true;
        follow(roster);
    }
}

static void follow(roster_t *roster)
{
    if (roster->is_asking || roster->is_leaving)
        return;
    roster->is_asking = true;
    if (roster->must_read)
        loka_courier_ask(roster->courier, "/naming", "read",
                         LOKA_LIST_OF(loka_text("process"), loka_int(roster->shelf)),
                         LOKA_DEFAULT_TIMEOUT_S, on_shelf, roster);
    else
        loka_courier_ask(roster->courier, "/naming", "table",
                         LOKA_LIST_OF(loka_int(roster->table), loka_int(roster->catalogue)),
                         LOKA_DEFAULT_TIMEOUT_S, on_table, roster);
}

/* ---- Who runs what ---- */

static bool says(loka_value_t map, const char *key, const char *text)
{
    return !strcmp(loka_value_text(loka_value_get(map, key), ""), text);
}

/* The oldest, so that a node that joins moves nothing. One that is leaving counts until it has
 * gone, by when its processes have too. A NULL label matches every node. */
static loka_value_t first_node(const roster_t *roster, const char *label)
{
    LOKA_EACH (member, roster->members)
        if (says(*member, "kind", "node") && !says(*member, "state", "dead") &&
            (!label || says(*member, "label", label)))
            return *member;
    return loka_void();
}

static bool owns(const roster_t *roster, process_t *process, double now_s)
{
    const char *host = loka_value_text(loka_value_get(process->entry, "host"), NULL);
    loka_value_t owner = first_node(roster, host), stand_in = first_node(roster, "*");
    if (owner.type == LOKA_VOID)
        owner = stand_in;
    else if (host && stand_in.type != LOKA_VOID && !says(owner, "label", "*") &&
             process->output_state == OUTPUT_UNREAD)
        process->start_at_s = now_s + handover_s;
    return loka_value_int(loka_value_get(owner, "epoch"), 0) == loka_node_epoch(roster->node) &&
           says(owner, "state", "active");
}

static void tend(uv_timer_t *timer)
{
    roster_t *roster = timer->data;
    loka_time_t now = loka_clock_now();
    loka_node_machine(roster->node)->set_time(roster->node, now);
    if (loka_node_epoch(roster->node))
        follow(roster);
    bool is_idle = true;
    process_t **all = loka_map_list(&roster->processes.map);
    for (process_t **process = all; *process; process++) {
        bool is_listed = (*process)->entry.type != LOKA_VOID;
        process_tend(*process,
                     is_listed && !roster->is_leaving && owns(roster, *process, now.steady_s),
                     now.steady_s);
        is_idle &= process_is_idle(*process);
        if (!is_listed && process_is_idle(*process))
            process_free(loka_names_remove(&roster->processes, (*process)->name));
    }
    free((void *)all);
    if (roster->is_leaving && is_idle) {
        uv_timer_stop(timer);
        loka_node_leave(roster->node);
    }
}

roster_t *roster_new(const loka_service_t *service, loka_node_t *node)
{
    roster_t *roster = LOKA_NEW(roster_t);
    *roster = (roster_t){ .service = service, .node = node, .courier = loka_node_courier(node) };
    uv_timer_init(service->loop, &roster->timer);
    roster->timer.data = roster;
    uv_timer_start(&roster->timer, tend, TEND_EVERY_MS, TEND_EVERY_MS);
    return roster;
}

void roster_leave(roster_t *roster)
{
    roster->is_leaving = true;
    tend(&roster->timer);
}

static void on_closed(uv_handle_t *timer)
{
    roster_t *roster = timer->data;
    process_t *process;
    LOKA_NAMES_EACH (process, &roster->processes)
        process_free(process);
    loka_names_free(&roster->processes);
    loka_value_free(&roster->members);
    free(roster);
}

void roster_destroy(roster_t **roster)
{
    process_t *process;
    LOKA_NAMES_EACH (process, &(*roster)->processes)
        loka_child_destroy(&process->child);
    (*roster)->is_closed = true;
    uv_close((uv_handle_t *)&(*roster)->timer, on_closed);
    *roster = NULL;
}

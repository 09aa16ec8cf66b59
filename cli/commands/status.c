/* `loka status` and `loka top`. */
#include "bus/bus.h"
#include "columns.h"
#include "commands/commands.h"
#include "local/supervisor.h"
#include "members.h"
#include "value/check.h"

#include <limits.h>
#include <unistd.h>

static double number_of(loka_value_t member, const char *key)
{
    return loka_value_number(loka_value_get(member, key), 0);
}

static loka_status_t read_suspended(const loka_remote_t *remote, loka_value_t *out)
{
    loka_value_t shelf;
    LOKA_TRY(loka_remote_read(remote, "suspended", &shelf));
    loka_value_t *items = LOKA_ARENA_NEW(remote->arena, loka_value_t, shelf.count);
    for (size_t i = 0; i < shelf.count; i++)
        items[i] = loka_value_with(remote->arena, shelf.entries[i].value, "component",
                                   loka_text(shelf.entries[i].key));
    *out = loka_list(items, shelf.count);
    return LOKA_OK;
}

static loka_status_t read_report(const run_t *run, const loka_remote_t *remote,
                                 loka_value_t *report)
{
    loka_arena_t *arena = remote->arena;
    loka_value_t status, suspended = loka_list(NULL, 0);
    LOKA_TRY(loka_remote_ask(remote, "/naming", "status", loka_void(), &status));
    LOKA_TRY(read_suspended(remote, &suspended));
    loka_value_t local = run_is_local(run) ? supervisor_state(arena) : loka_void();
    loka_value_t bridges = members_of_kind(arena, status, "bridge");
    *report = loka_value_clone(
        arena,
        LOKA_MAP_OF({ "url", loka_text(members_url(arena, status)) },
                    { "events", loka_value_get(loka_value_at(bridges, 0), "stream") },
                    { "ready", loka_value_get(status, "ready") },
                    { "nodes", members_of_kind(arena, status, "node") },
                    { "naming", members_of_kind(arena, status, "naming") }, { "bridges", bridges },
                    { "redis", LOKA_MAP_OF({ "pid", loka_value_get(local, "redis_pid") },
                                           { "socket", loka_value_get(local, "redis_socket") }) },
                    { "supervisor", LOKA_MAP_OF({ "pid", loka_value_get(local, "pid") }) },
                    { "suspended", suspended }));
    return LOKA_OK;
}

static double total(loka_value_t members, const char *key)
{
    double sum = 0;
    LOKA_EACH (member, members)
        sum += number_of(*member, key);
    return sum;
}

static void print_heading(loka_value_t report)
{
    size_t entities = (size_t)total(loka_value_get(report, "nodes"), "entities");
    size_t clients = (size_t)total(loka_value_get(report, "bridges"), "clients");
    printf("%s  %s, %zu %s, %zu %s\n\n",
           loka_value_text(loka_value_get(report, "url"), "(no bridge)"),
           loka_value_is_true(loka_value_get(report, "ready")) ? "ready" : "not ready", entities,
           plural(entities, "entity", "entities"), clients, plural(clients, "client", "clients"));
}

static void print_suspended(loka_value_t report)
{
    loka_value_t suspended = loka_value_get(report, "suspended");
    LOKA_EACH (entry, suspended)
        printf(
            "\nSuspended: %s, which %s in '%s' of %s.\nChange its code, or run `loka resume %s`.\n",
            text_of(*entry, "component"), text_of(*entry, "cause"), text_of(*entry, "method"),
            text_of(*entry, "entity"), text_of(*entry, "component"));
}

static void add_members(loka_buffer_t *rows, loka_value_t members)
{
    LOKA_EACH (member, members) {
        loka_buffer_print(rows, "%s\t%s\t%s\t%.0f\t%s", text_of(*member, "id"),
                          text_of(*member, "slot"), text_of(*member, "host"),
                          number_of(*member, "pid"), text_of(*member, "state"));
        if (!strcmp(text_of(*member, "kind"), "node"))
            loka_buffer_print(rows, "\t%.0f\t%.0f", number_of(*member, "virtual_servers"),
                              number_of(*member, "entities"));
        loka_buffer_print(rows, "\n");
    }
}

loka_status_t act_status(run_t *run)
{
    loka_value_t report;
    LOKA_TRY(run_connect(run));
    LOKA_TRY(read_report(run, &run->remote, &report));
    if (run_option(run, "json")) {
        print_json(report);
        return LOKA_OK;
    }
    columns_t columns = { 0 };
    loka_buffer_print(&columns.text, "ID\tSLOT\tHOST\tPID\tSTATE\tSERVERS\tENTITIES\n");
    add_members(&columns.text, loka_value_get(report, "nodes"));
    add_members(&columns.text, loka_value_get(report, "naming"));
    add_members(&columns.text, loka_value_get(report, "bridges"));
    double redis_pid = number_of(loka_value_get(report, "redis"), "pid");
    if (redis_pid)
        loka_buffer_print(&columns.text, "redis\t\t\t%.0f\n", redis_pid);
    print_heading(report);
    columns_print(&columns);
    print_suspended(report);
    return LOKA_OK;
}

/* ---- top ---- */

typedef struct {
    loka_arena_t arena;
    loka_value_t report;
    double time_s;
} sample_t;

static void add_rate(loka_buffer_t *row, loka_value_t node, const sample_t *now,
                     const sample_t *before, const char *key)
{
    loka_value_t earlier = loka_value_get(before->report, "nodes");
    LOKA_EACH (same, earlier) {
        if (!strcmp(text_of(*same, "id"), text_of(node, "id"))) {
            loka_buffer_print(row, "\t%.0f",
                              (number_of(node, key) - number_of(*same, key)) /
                                  (now->time_s - before->time_s));
            return;
        }
    }
    loka_buffer_print(row, "\t-");
}

static void print_sample(const sample_t *now, const sample_t *before)
{
    columns_t columns = { 0 };
    loka_buffer_t *rows = &columns.text;
    loka_value_t nodes = loka_value_get(now->report, "nodes");
    loka_buffer_print(
        rows,
        "NODE\tSTATE\tSERVERS\tENTITIES\tLOAD\tTURNS/S\tCOMMITS/S\tCOMMIT LATENCY\tMIGRATIONS\n");
    LOKA_EACH (node, nodes) {
        loka_buffer_print(rows, "%s\t%s\t%.0f\t%.0f\t%.0f%%", text_of(*node, "id"),
                          text_of(*node, "state"), number_of(*node, "virtual_servers"),
                          number_of(*node, "entities"), 100 * number_of(*node, "load"));
        add_rate(rows, *node, now, before, "turns");
        add_rate(rows, *node, now, before, "commits");
        loka_buffer_print(rows, "\t%.2f ms\t%.0f\n", 1000 * number_of(*node, "commit_latency"),
                          number_of(*node, "migrations"));
    }
    print_heading(now->report);
    columns_print(&columns);
    print_suspended(now->report);
}

loka_status_t act_top(run_t *run)
{
    long count = LONG_MAX;
    LOKA_TRY(run_number(run, "--count", run_option(run, "count"), 1, INT_MAX, &count));
    LOKA_TRY(run_connect(run));
    sample_t samples[2] = { 0 };
    loka_status_t status = LOKA_OK;
    for (long i = 0; i < count && !ferror(stdout); i++) {
        sample_t *now = &samples[i % 2];
        pause_for(i > 0);
        loka_arena_reset(&now->arena);
        now->report = loka_void();
        status = read_report(run, &(loka_remote_t){ run->remote.client, &now->arena, &run->error },
                             &now->report);
        now->time_s = loka_clock_now().steady_s;
        if (status != LOKA_OK && i == 0)
            break;
        fputs(isatty(STDOUT_FILENO) ? "\033[H\033[J" : i > 0 ? "\n" : "", stdout);
        if (status == LOKA_OK)
            print_sample(now, &samples[1 - i % 2]);
        else
            printf("No answer: %s\n", run->error.message);
        fflush(stdout);
    }
    loka_arena_free(&samples[0].arena);
    loka_arena_free(&samples[1].arena);
    return status;
}

#include "world/remote.h"

#include "base/map.h"
#include "base/status.h"
#include "base/text.h"
#include "value/check.h"
#include "value/pack.h"

#include <poll.h>

enum {
    IN_FLIGHT_MAX =
        2048, /* Enough to fill every node's commits, and little for others to queue behind. */
    BUSY_PAUSE_MS = 20,
    BUSY_ROUNDS_MAX = 500, /* In a row, with no call getting through. */
    DEFINE_COUNT_MAX = 1000,
    DEFINE_SIZE_MAX = 512 << 10,
};

loka_status_t loka_remote_ask(const loka_remote_t *remote, const char *name, const char *method,
                              loka_value_t arguments, loka_value_t *result)
{
    loka_value_t answer = loka_void();
    loka_status_t status =
        loka_client_ask(remote->client, name, method, arguments, &answer, remote->error);
    if (result)
        *result = loka_value_clone(remote->arena, answer);
    loka_value_free(&answer);
    return status;
}

loka_value_t loka_remote_argument(const loka_remote_t *remote, loka_value_t value)
{
    loka_value_t *item = LOKA_ARENA_NEW(remote->arena, loka_value_t, 1);
    *item = value;
    return loka_list(item, 1);
}

/* ---- Errands ---- */

typedef struct {
    const loka_remote_t *remote;
    loka_status_t silence; /* Why the cluster is taken not to answer. */
    size_t busy;
} run_t;

typedef struct {
    run_t *run;
    loka_errand_t *errand;
} flight_t;

static void on_reply(void *context, loka_value_t result, const loka_error_t *error)
{
    const flight_t *flight = context;
    run_t *run = flight->run;
    loka_status_t status = error ? error->status : LOKA_OK;
    flight->errand->status = status;
    flight->errand->result =
        loka_value_clone(run->remote->arena, error ? loka_text(error->message) : result);
    run->busy += status == LOKA_BUSY;
    if (status == LOKA_UNAVAILABLE || status == LOKA_UNKNOWN)
        run->silence = loka_error_set(run->remote->error, status, "%s", error->message);
}

static void send_waiting(run_t *run, flight_t *flights, size_t count)
{
    loka_client_t *client = run->remote->client;
    run->busy = 0;
    for (size_t i = 0; i < count && !run->silence; i++) {
        const loka_errand_t *errand = flights[i].errand;
        if (errand->status != LOKA_BUSY)
            continue;
        if (errand->name)
            loka_client_call(client, errand->name, errand->method, errand->arguments, on_reply,
                             &flights[i]);
        else
            loka_client_create(client, errand->arguments, on_reply, &flights[i]);
        while (loka_client_in_flight(client) >= IN_FLIGHT_MAX)
            loka_client_poll(client, 0.1);
    }
    loka_client_finish(client);
}

loka_status_t loka_remote_run(const loka_remote_t *remote, loka_errands_t *errands)
{
    run_t run = { remote, .busy = errands->count };
    flight_t *flights = loka_heap_zeroed(errands->count * sizeof *flights);
    for (size_t i = 0; i < errands->count; i++) {
        flights[i] = (flight_t){ &run, &errands->items[i] };
        errands->items[i].status = LOKA_BUSY;
    }
    for (int idle_rounds = 0; run.busy && !run.silence && idle_rounds < BUSY_ROUNDS_MAX;) {
        size_t waiting = run.busy;
        send_waiting(&run, flights, errands->count);
        idle_rounds = run.busy == waiting ? idle_rounds + 1 : 0;
        if (run.busy)
            poll(NULL, 0, BUSY_PAUSE_MS);
    }
    free(flights);
    return run.silence;
}

/* ---- Names ---- */

static int by_name(const void *a, const void *b)
{
    return strcmp(((const loka_listed_t *)a)->name, ((const loka_listed_t *)b)->name);
}

loka_status_t loka_remote_list(const loka_remote_t *remote, const char *environment,
                               loka_listing_t *out)
{
    LOKA_ARRAY(loka_listed_t) found = { 0 };
    loka_value_t page = loka_void();
    loka_status_t status;
    do {
        status = loka_remote_ask(
            remote, "/naming", "list",
            LOKA_LIST_OF(loka_text(environment), loka_value_get(page, "cursor")), &page);
        loka_value_t rows = loka_value_get(page, "entities");
        LOKA_EACH (row, rows)
            LOKA_PUSH(found, (loka_listed_t){ loka_value_text(loka_value_at(*row, 0), ""),
                                              loka_value_text(loka_value_at(*row, 1), ""),
                                              loka_value_is_true(loka_value_at(*row, 2)) });
    } while (loka_value_get(page, "cursor").type != LOKA_VOID);

    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, by_name);
    *out = (loka_listing_t){ LOKA_ARENA_NEW(remote->arena, loka_listed_t, found.count) };
    LOKA_EACH (item, found)
        if (item == found.items || by_name(item, item - 1) != 0)
            out->items[out->count++] = *item;
    free(found.items);
    return status;
}

loka_status_t loka_remote_check_environment(const loka_remote_t *remote, const char *name)
{
    loka_value_t shelf;
    LOKA_TRY(loka_name_check(name, remote->error));
    LOKA_TRY(loka_remote_read(remote, "environment", &shelf));
    loka_suggestion_t suggestion = { name };
    for (size_t i = 0; i < shelf.count; i++) {
        if (!strcmp(shelf.entries[i].key, name))
            return LOKA_OK;
        loka_suggestion_offer(&suggestion, shelf.entries[i].key);
    }
    return loka_error_set(remote->error, LOKA_NOT_FOUND, "there is no environment '%s'%s", name,
                          loka_suggestion_hint(&suggestion));
}

/* ---- The catalogue ---- */

loka_status_t loka_remote_read(const loka_remote_t *remote, const char *shelf, loka_value_t *out)
{
    LOKA_ARRAY(loka_entry_t) history = { 0 };
    loka_value_t page = loka_void();
    loka_status_t status;
    do {
        loka_value_t since = loka_int(loka_value_int(loka_value_get(page, "version"), 0));
        status = loka_remote_ask(remote, "/naming", "read", LOKA_LIST_OF(loka_text(shelf), since),
                                 &page);
        loka_value_t rows = loka_value_get(page, "entries");
        LOKA_EACH (row, rows)
            LOKA_PUSH(history, (loka_entry_t){ loka_value_text(loka_value_at(*row, 0), ""),
                                               loka_value_at(*row, 1) });
    } while (loka_value_is_true(loka_value_get(page, "more")));

    loka_names_t latest = { 0 };
    LOKA_EACH (entry, history)
        loka_names_put(&latest, entry->key, entry);
    loka_entry_t *entries = LOKA_ARENA_NEW(remote->arena, loka_entry_t, latest.map.count);
    size_t count = 0;
    LOKA_EACH (entry, history)
        if (entry->value.type != LOKA_VOID && loka_names_get(&latest, entry->key) == entry)
            entries[count++] = *entry;
    *out = loka_map(entries, count);
    loka_names_free(&latest);
    free(history.items);
    return status;
}

loka_status_t loka_remote_define(const loka_remote_t *remote, loka_definitions_t *definitions)
{
    loka_value_t(*cells)[3] = loka_heap_zeroed(DEFINE_COUNT_MAX * sizeof *cells);
    loka_value_t rows[DEFINE_COUNT_MAX];
    loka_buffer_t packed = { 0 };
    loka_status_t status = LOKA_OK;
    for (size_t i = 0, count = 0; i < definitions->count && status == LOKA_OK; i++) {
        const loka_definition_t *definition = &definitions->items[i];
        cells[count][0] = loka_text(definition->shelf);
        cells[count][1] = loka_text(definition->key);
        cells[count][2] = definition->value;
        rows[count] = loka_list(cells[count], 3);
        loka_pack(&packed, rows[count++]);
        if (count == DEFINE_COUNT_MAX || packed.size > DEFINE_SIZE_MAX ||
            i + 1 == definitions->count) {
            status = loka_remote_ask(remote, "/naming", "define",
                                     LOKA_LIST_OF(loka_list(rows, count)), NULL);
            count = packed.size = 0;
        }
    }
    loka_buffer_free(&packed);
    free(cells);
    free(definitions->items);
    *definitions = (loka_definitions_t){ 0 };
    return status;
}

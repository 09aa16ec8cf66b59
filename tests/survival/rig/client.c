#include "rig/client.h"

#include "base/arena.h"
#include "value/check.h"

#include <stdio.h>

static loka_client_t *shared;
static loka_arena_t results;

loka_client_t *client(void)
{
    loka_error_t error;
    if (!shared && !(shared = loka_client_new(&(loka_client_options_t){ .timeout_s = 20 }, &error)))
        cr_fatal("%s", error.message);
    return shared;
}

void client_close(void)
{
    loka_client_destroy(&shared);
}

static loka_status_t call(const char *name, const char *method, const char *arguments,
                          loka_value_t *out, loka_error_t *error)
{
    loka_value_t result;
    loka_status_t status =
        loka_client_ask(client(), name, method, test_json(arguments), &result, error);
    *out = loka_value_clone(&results, result);
    loka_value_free(&result);
    return status;
}

loka_value_t ask(const char *name, const char *method, const char *arguments)
{
    loka_value_t result;
    loka_error_t error;
    if (call(name, method, arguments, &result, &error) != LOKA_OK)
        cr_fatal("%s %s %s: %s", name, method, arguments, error.message);
    return result;
}

loka_status_t try_to(const char *name, const char *method, const char *arguments)
{
    return call(name, method, arguments, &(loka_value_t){ 0 }, NULL);
}

loka_value_t insist(const char *name, const char *method, const char *arguments)
{
    loka_value_t result;
    loka_error_t error;
    loka_status_t status;
    TEST_WAIT_UNTIL((status = call(name, method, arguments, &result, &error)) != LOKA_UNKNOWN);
    if (status != LOKA_OK)
        cr_fatal("%s %s %s: %s", name, method, arguments, error.message);
    return result;
}

loka_value_t get(const char *name, const char *attribute)
{
    return insist(name, "loka.get", test_format("[\"%s\"]", attribute));
}

const char *where(const char *name)
{
    return insist(name, "loka.where", "[]").text;
}

void create(const char *name, const char *more)
{
    outcomes_t outcomes = { 0 };
    loka_client_create(client(), test_json(test_format("{\"name\": \"%s\", %s}", name, more)),
                       count_outcome, &outcomes);
    TEST_WAIT_UNTIL((loka_client_poll(client(), 0.1), outcomes.answered || outcomes.failed));
    cr_assert(outcomes.failed == 0, "creating %s: %s", name, outcomes.first_error.message);
}

void migrate(const char *name, const char *node_id)
{
    ask(name, "loka.migrate", test_format("[\"%s\"]", node_id));
}

static void settle(void *context, loka_value_t result, const loka_error_t *error)
{
    *(pending_t *)context =
        (pending_t){ true, error ? error->status : LOKA_OK, loka_value_int(result, 0) };
}

void begin(pending_t *pending, const char *name, const char *method, const char *arguments)
{
    *pending = (pending_t){ 0 };
    loka_client_call(client(), name, method, test_json(arguments), settle, pending);
    loka_client_poll(client(), 0);
}

void await(const pending_t *pending)
{
    while (!pending->is_over)
        loka_client_poll(client(), 1);
}

void count_outcome(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)result;
    outcomes_t *outcomes = context;
    if (!error)
        outcomes->answered++;
    else if (!outcomes->failed++)
        outcomes->first_error = *error;
}

void finish_without_error(loka_client_t *caller, const outcomes_t *outcomes)
{
    loka_client_finish(caller);
    cr_assert(outcomes->failed == 0, "%zu calls failed, the first with %s: %s", outcomes->failed,
              loka_status_name(outcomes->first_error.status), outcomes->first_error.message);
}

void create_counters(loka_client_t *caller, int count)
{
    outcomes_t outcomes = { 0 };
    for (int i = 0; i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "c%d", i);
        loka_value_t counter = LOKA_MAP_OF({ "counter", LOKA_MAP_OF({ "value", loka_int(i) }) });
        loka_client_create(caller,
                           LOKA_MAP_OF({ "name", loka_text(name) }, { "components", counter }),
                           count_outcome, &outcomes);
    }
    finish_without_error(caller, &outcomes);
}

void assert_counters_untouched(int count)
{
    pending_t *reads = loka_heap_zeroed((size_t)count * sizeof *reads);
    for (int i = 0; i < count; i++)
        loka_client_call(client(), test_format("c%d", i), "add", LOKA_LIST_OF(loka_int(0)), settle,
                         &reads[i]);
    loka_client_finish(client());
    for (int i = 0; i < count; i++)
        if (reads[i].status != LOKA_OK || reads[i].result != i)
            cr_fatal("c%d gave %s, %ld", i, loka_status_name(reads[i].status), reads[i].result);
    free(reads);
}

const char *world_with(const char *yaml, const char *const *components)
{
    const char *world = test_folder();
    test_write(test_format("%s/world.yaml", world), yaml);
    for (; components && *components; components++) {
        const char *file = test_format("components/%s.c", *components);
        test_write(test_format("%s/%s", world, file),
                   test_read(test_source(test_format("tests/survival/%s", file))));
    }
    return world;
}

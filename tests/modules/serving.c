/* libloka's modules. The test's own process is the program, and the caller too. */
#include "support/support.h"

#include <loka/module.h>

static loka_client_t *client, *caller;
static loka_module_t *module;

static void set_up(void)
{
    const char *world = test_folder();
    test_write(test_format("%s/world.yaml", world),
               "environments: {hall: {}}\n"
               "entities:\n"
               "  clicks: {in: hall, components: {counter: {}}}\n"
               "  guest: {in: hall, components: {module: {patience_s: 600}}}\n");
    test_cluster_up(world, 2);
    client = loka_client_new(&(loka_client_options_t){ .timeout_s = TEST_PATIENCE_S }, NULL);
    caller = loka_client_new(&(loka_client_options_t){ .timeout_s = TEST_PATIENCE_S }, NULL);
}

static void tear_down(void)
{
    loka_module_destroy(&module);
    loka_client_destroy(&client);
    loka_client_destroy(&caller);
    test_cluster_down();
}

TestSuite(serving, .init = set_up, .fini = tear_down);

static loka_module_t *serve(loka_module_options_t options)
{
    loka_error_t error;
    options.name = "guest";
    loka_module_t *served = loka_module_new(client, &options, &error);
    cr_assert(served != NULL, "%s", error.message);
    return served;
}

static loka_module_t *serve_plainly(void)
{
    return serve((loka_module_options_t){
        .consumes = (loka_event_type_t[]){ { "Changed", LOKA_INT }, { NULL } },
        .methods = (loka_module_method_t[]){ { "work" }, { NULL } },
    });
}

static const loka_delivery_t *next(void)
{
    const loka_delivery_t *delivery = NULL;
    for (double until_s = test_now_s() + TEST_PATIENCE_S; !delivery;) {
        cr_assert(test_now_s() < until_s, "nothing came");
        loka_client_poll(caller, 0);
        cr_assert(zero(int, loka_module_next(module, 0.01, &delivery, NULL)));
    }
    return delivery;
}

typedef struct {
    bool is_over;
    loka_status_t status;
    int64_t number;
} outcome_t;

static void on_reply(void *context, loka_value_t result, const loka_error_t *error)
{
    *(outcome_t *)context =
        (outcome_t){ true, error ? error->status : LOKA_OK, loka_value_int(result, -1) };
}

static bool goes_on_until(const outcome_t *outcome)
{
    loka_client_poll(caller, 0);
    cr_assert(zero(int, loka_module_poll(module, 0, NULL)));
    return outcome->is_over;
}

static outcome_t ask(const char *method, loka_value_t arguments)
{
    outcome_t outcome = { false };
    loka_client_call(caller, "guest", method, arguments, on_reply, &outcome);
    TEST_WAIT_UNTIL(goes_on_until(&outcome));
    return outcome;
}

static void emit(int64_t first, int64_t last)
{
    for (int64_t i = first; i <= last; i++)
        loka_client_call(caller, "guest", "loka.emit",
                         LOKA_LIST_OF(loka_text("Changed"), loka_int(i)), NULL, NULL);
    loka_client_finish(caller);
}

Test(serving, events_and_calls_keep_their_order_while_the_proxy_migrates)
{
    module = serve_plainly();
    loka_value_t nodes = loka_value_get(test_cluster_status(), "nodes");
    for (int64_t round = 0; round < 6; round++) {
        outcome_t outcome = { false };
        emit(round * 50, round * 50 + 49);
        loka_client_call(caller, "guest", "work", loka_void(), on_reply, &outcome);
        for (int64_t i = round * 50; i < round * 50 + 50; i++) {
            const loka_delivery_t *event = next();
            cr_assert(event->value.integer == i && !event->missed && !event->ticket);
            if (i % 50 == 0)
                TEST_LOKA_OK("migrate", "guest", loka_value_get(nodes.items[round % 2], "id").text);
        }
        loka_module_answer(module, next()->ticket, loka_int(round));
        TEST_WAIT_UNTIL(goes_on_until(&outcome));
        cr_assert(eq(i64, outcome.number, round));
    }
}

Test(serving, a_full_inbox_drops_its_oldest_events_says_how_many_and_refuses_calls)
{
    module = serve_plainly();
    emit(1, 1500);
    cr_assert(
        eq(int, loka_client_ask(caller, "guest", "work", loka_void(), NULL, NULL), LOKA_BUSY));
    const loka_delivery_t *first = next();
    cr_assert(eq(i64, first->missed, 476));
    cr_assert(eq(i64, first->value.integer, 477));
}

Test(serving, the_next_program_gets_what_the_last_did_not_take)
{
    module = serve_plainly();
    emit(1, 3);
    cr_assert(eq(i64, next()->value.integer, 1));
    loka_module_destroy(&module);
    module = serve_plainly();
    const loka_delivery_t *event = next();
    cr_assert(event->value.integer == 2 && !event->missed);
}

Test(serving, a_program_that_is_displaced_is_told_and_nothing_that_it_had_repeats)
{
    module = serve_plainly();
    outcome_t outcome = { false };
    emit(1, 1);
    loka_client_call(caller, "guest", "work", loka_void(), on_reply, &outcome);
    loka_client_ask(caller, "guest", "loka.where", loka_void(), NULL, NULL); /* It has arrived. */
    cr_assert(eq(i64, next()->value.integer, 1));

    loka_module_t *old = module;
    module = serve_plainly();
    loka_client_finish(caller);
    cr_assert(eq(int, outcome.status, LOKA_UNKNOWN));
    emit(2, 2);
    const loka_delivery_t *event = next();
    cr_assert(event->value.integer == 2 && event->missed == 1);
    loka_error_t error;
    TEST_WAIT_UNTIL(loka_module_next(old, 0, &event, &error) != LOKA_OK);
    TEST_CONTAINS(error.message, "another program");
    loka_module_destroy(&old);
}

/* ---- A component as the module ---- */

typedef struct {
    int64_t sum, echoes;
    loka_ticket_t waiting;
} adder_t;

static loka_status_t on_changed(loka_turn_t *turn)
{
    adder_t *adder = loka_self(turn);
    if (strcmp(loka_caller(turn), "clicks") != 0)
        return loka_refuse(turn, "that came from '%s'", loka_caller(turn));
    adder->sum += loka_argument(turn, 0).integer;
    return loka_produce(turn, "Sum", loka_int(adder->sum));
}

static loka_status_t on_sum(loka_turn_t *turn)
{
    ((adder_t *)loka_self(turn))->echoes += loka_argument(turn, 0).integer;
    return LOKA_OK;
}

static loka_status_t echoes(loka_turn_t *turn)
{
    return loka_reply(turn, loka_int(((adder_t *)loka_self(turn))->echoes));
}

static loka_status_t click_later(loka_turn_t *turn)
{
    ((adder_t *)loka_self(turn))->waiting = loka_defer(turn);
    return loka_timer_start(turn, "click", 0.01);
}

static loka_status_t click(loka_turn_t *turn)
{
    return loka_call(turn, &(loka_call_t){ "clicks", "add", LOKA_LIST_OF(loka_int(5)), "clicked" });
}

static loka_status_t clicked(loka_turn_t *turn)
{
    return loka_answer(turn, ((adder_t *)loka_self(turn))->waiting, loka_argument(turn, 0));
}

static const loka_component_t adder_component = {
    .name = "adder",
    .size = sizeof(adder_t),
    .attributes = { { LOKA_FIELD(adder_t, sum) },
                    { LOKA_FIELD(adder_t, echoes) },
                    { LOKA_FIELD(adder_t, waiting) } },
    .methods = { { "echoes", echoes },
                 { "click_later", click_later },
                 { "click", click, .role = LOKA_PRIVATE },
                 { "clicked", clicked, .role = LOKA_PRIVATE } },
    .consumes = { { "Changed", on_changed, LOKA_INT }, { "Sum", on_sum, LOKA_INT } },
    .produces = { { "Sum", LOKA_INT } },
};

Test(serving, a_component_has_its_timers_calls_and_events_and_hears_its_own_once)
{
    module = serve((loka_module_options_t){ .component = &adder_component });
    TEST_LOKA_OK("connect", "clicks", "guest");
    cr_assert(eq(i64, ask("click_later", loka_void()).number, 5));
    cr_assert(eq(i64, ask("click_later", loka_void()).number, 10));
    TEST_WAIT_UNTIL(ask("echoes", loka_void()).number >= 20);
    cr_assert(eq(i64, ask("echoes", loka_void()).number, 5 + 15));
    cr_assert(eq(int, ask("click", loka_void()).status, LOKA_NO_METHOD));
    cr_assert(eq(int, ask("echoes", LOKA_LIST_OF(loka_int(1))).status, LOKA_BAD_ARGUMENT));
    cr_assert(eq(int, ask("*", test_json("[\"echoes\",[]]")).status, LOKA_NO_METHOD));
}

Test(serving, a_reset_loses_no_event)
{
    module = serve_plainly();
    emit(1, 1);
    cr_assert(zero(int, loka_client_reset(caller, "hall", NULL, NULL)));
    emit(2, 2);
    cr_assert(eq(i64, next()->value.integer, 1));
    cr_assert(eq(i64, next()->value.integer, 2));
}

Test(serving, it_serves_again_when_its_entity_is_made_again)
{
    module = serve((loka_module_options_t){ .component = &adder_component });
    cr_assert(zero(int, ask("echoes", loka_void()).status));
    TEST_LOKA_OK("destroy", "guest");
    TEST_LOKA_OK("reset", "hall");
    cr_assert(zero(int, ask("echoes", loka_void()).status));
}

Test(serving, the_worlds_rules_run_in_the_program)
{
    const char *world = test_folder();
    test_write(test_format("%s/world.yaml", world),
               "entities: {guest: , gauge: {components: {module: {patience_s: 600}}}}");
    test_write(test_format("%s/components/sums.rules", world),
               "rule Both when (int A and int B) produce (int Changed)\n"
               "{ Changed = A + B; produce(Changed); }\n");
    TEST_LOKA_OK("apply", world);
    loka_module_t *sums = serve((loka_module_options_t){ .load = "sums" });
    module = loka_module_new(
        client,
        &(loka_module_options_t){
            "gauge", .consumes = (loka_event_type_t[]){ { "Changed", LOKA_INT }, { NULL } } },
        NULL);
    TEST_LOKA_OK("connect", "guest", "gauge");
    TEST_LOKA_OK("emit", "guest", "A", "3");
    TEST_LOKA_OK("emit", "guest", "B", "4");
    const loka_delivery_t *event = NULL;
    TEST_WAIT_UNTIL(!loka_module_poll(sums, 0, NULL) &&
                    !loka_module_next(module, 0, &event, NULL) && event);
    cr_assert(eq(i64, event->value.integer, 7));
    cr_assert_str_eq(event->source, "guest");
    loka_module_destroy(&sums);
}

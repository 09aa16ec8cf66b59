/* Components on three real nodes, with every entity put on a node of the test's choosing. */
#include "support/support.h"

#include <loka/client.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 3 };

static loka_client_t *client;
static const char *nodes[NODES];

static const char world[] =
    "environments:\n"
    "  hall:\n"
    "    components:\n"
    "      space: {min: [-20, 0, -20], max: [20, 20, 20], neighbours: [drift]}\n"
    "    enforce: {solid: {}, doorway: {}}\n"
    "    imbue: {gravity: {}}\n"
    "  drift:\n"
    "    components:\n"
    "      space: {min: [20, 0, -20], max: [40, 20, 20], neighbours: [hall]}\n"
    "    enforce: {solid: {}, doorway: {}}\n";

static void connect_to(const char *folder)
{
    test_cluster_up(folder, NODES);
    loka_value_t listed = loka_value_get(test_cluster_status(), "nodes");
    for (size_t i = 0; i < NODES; i++)
        nodes[i] = loka_value_text(loka_value_get(loka_value_at(listed, i), "id"), "");
    loka_error_t error;
    client = loka_client_new(&(loka_client_options_t){ .timeout_s = TEST_PATIENCE_S }, &error);
    cr_assert(client != NULL, "%s", error.message);
}

static void start(void)
{
    const char *folder = test_folder();
    test_write(test_format("%s/world.yaml", folder), world);
    test_write(test_format("%s/components/clerk.c", folder),
               test_read(test_source("tests/components/clerk.c")));
    connect_to(folder);
}

static void finish(void)
{
    loka_client_destroy(&client);
    test_cluster_down();
}

/* JSON with ' for ". */
static loka_value_t parse(const char *text)
{
    char *json = strdup(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    loka_value_t value = test_json(json);
    free(json);
    return value;
}

static const char *to_json(loka_value_t value)
{
    char *json = loka_value_to_json(value);
    const char *kept = test_format("%s", json);
    free(json);
    return kept;
}

static loka_value_t call(const char *name, const char *method, const char *arguments)
{
    loka_value_t result;
    loka_error_t error;
    loka_status_t status = loka_client_ask(client, name, method,
                                           parse(test_format("[%s]", arguments)), &result, &error);
    cr_assert(status == LOKA_OK, "%s %s: %s", name, method, error.message);
    loka_value_t kept = test_json(to_json(result));
    loka_value_free(&result);
    return kept;
}

static loka_value_t get(const char *name, const char *attribute)
{
    return call(name, "loka.get", test_format("'%s'", attribute));
}

static bool has(const char *name, const char *component)
{
    return loka_value_get(call(name, "loka.get", ""), component).type != LOKA_VOID;
}

static bool is_at(loka_value_t position, loka_vec3_t expected)
{
    loka_vec3_t at;
    return loka_value_vec3(position, &at) &&
           loka_vec3_length(loka_vec3_subtract(at, expected)) < 0.002;
}

#define EXPECT(value, json)                                                                        \
    do {                                                                                           \
        loka_value_t got_ = value;                                                                 \
        cr_assert(loka_value_equal(got_, parse(json)), "got %s", to_json(got_));                   \
    } while (0)

static void create(const char *name, const char *environment, size_t node, const char *components)
{
    call(environment, "create",
         test_format("{'name': '%s', 'node': '%s', 'components': {%s}}", name, nodes[node],
                     components));
    EXPECT(call(name, "loka.where", ""), test_format("'%s'", nodes[node]));
}

static const char *box(const char *position, const char *size)
{
    return test_format("'transform': {'position': %s}, 'shape': {'size': %s}", position, size);
}

TestSuite(three_nodes, .init = start, .fini = finish);

/* The walls come before the cube, so the mirror that its node then makes holds them. */
Test(three_nodes, a_fast_cube_stops_at_a_wall_that_lives_on_another_node)
{
    TEST_WAIT_UNTIL(get("hall", "space.boxes").count);
    create("wall", "hall", 0, box("[5, 2, 0]", "[0.02, 4, 4]"));
    create("far-wall", "drift", 2, box("[30, 2, 10]", "[0.02, 4, 4]"));
    create("cube", "hall", 1, box("[0, 0.5, 0]", "[1, 1, 1]"));
    loka_value_t reached = call("cube", "move", "[100000, 0.5, 0]");
    cr_assert(is_at(reached, (loka_vec3_t){ 4.49, 0.5, 0 }), "%s", to_json(reached));

    call("cube", "move", "[0, 0.5, 10]");
    reached = call("cube", "move", "[100000, 0.5, 10]");
    cr_assert(is_at(reached, (loka_vec3_t){ 29.49, 0.5, 10 }), "%s", to_json(reached));
    EXPECT(loka_value_get(call("cube", "loka.describe", ""), "environment"), "'drift'");
}

Test(three_nodes, a_stack_across_nodes_drops_when_its_foot_is_pulled_out)
{
    create("low", "hall", 0, box("[0, 0.5, 0]", "[1, 1, 1]"));
    create("middle", "hall", 1, box("[0, 2, 0]", "[1, 1, 1]"));
    create("high", "hall", 2, box("[0, 4, 0]", "[1, 1, 1]"));
    TEST_WAIT_UNTIL(is_at(get("high", "transform.position"), (loka_vec3_t){ 0, 2.5, 0 }) &&
                    get("middle", "gravity.load").count == 1);
    call("low", "move", "[5, 0.5, 0]");
    TEST_WAIT_UNTIL(is_at(get("high", "transform.position"), (loka_vec3_t){ 0, 1.5, 0 }));
    cr_assert(is_at(get("middle", "transform.position"), (loka_vec3_t){ 0, 0.5, 0 }));
}

Test(three_nodes, fire_spreads_across_nodes)
{
    create("first", "hall", 0, box("[0, 0.5, 0]", "[1, 1, 1]"));
    create("second", "hall", 1, box("[1.5, 0.5, 0]", "[1, 1, 1]"));
    create("third", "hall", 2, box("[3, 0.5, 0]", "[1, 1, 1]"));
    create("far", "hall", 0, box("[-3, 0.5, 0]", "[1, 1, 1]"));
    call("first", "attach", "'fire'");
    TEST_WAIT_UNTIL(has("third", "fire"));
    cr_assert(has("second", "flammable") && !has("far", "fire"));
}

Test(three_nodes, a_change_of_what_is_lent_has_reached_every_node_when_it_is_answered)
{
    const char *const names[NODES] = { "a", "b", "c" };
    for (size_t i = 0; i < NODES; i++)
        create(names[i], "drift", i, "");
    for (int round = 1; round <= 10; round++) {
        call("drift", "enforce", test_format("'mass', {'kilograms': %d}", round));
        for (size_t i = 0; i < NODES; i++)
            EXPECT(call(names[(i + round) % NODES], "mass", ""), test_format("%d", round));
        call("drift", "withdraw", "'mass'");
        for (size_t i = 0; i < NODES; i++)
            cr_assert(loka_client_ask(client, names[(i + round) % NODES], "mass", loka_void(), NULL,
                                      NULL) == LOKA_NO_METHOD);
    }
}

Test(three_nodes, an_entity_calls_one_on_another_node_by_name)
{
    create("ann", "hall", 0, "'clerk': {}");
    create("bob", "hall", 1, "'clerk': {}");
    create("clicks", "hall", 2, "'counter': {}");
    EXPECT(call("ann", "forward", "'bob', 'forward', 'clicks', 'add', 2"), "2");
    call("ann", "ask", "'clicks', 'add', 3");
    TEST_WAIT_UNTIL(get("ann", "clerk.heard").count);
    EXPECT(get("ann", "clerk.heard"), "[5, 'clicks']");
    call("ann", "ask", "'nobody', 'add', 3");
    TEST_WAIT_UNTIL(get("ann", "clerk.trouble").count);
    EXPECT(get("ann", "clerk.trouble"), "'no_entity'");
}

Test(three_nodes, deferred_answers_and_jobs_reach_a_caller_on_another_node)
{
    create("ann", "hall", 0, "'clerk': {}");
    create("bob", "hall", 1, "'clerk': {}");
    call("ann", "ask", "'bob', 'wait'");
    TEST_WAIT_UNTIL(get("bob", "clerk.last_caller").count);
    EXPECT(get("ann", "clerk.heard"), "null");
    call("bob", "serve", "'tea'");
    TEST_WAIT_UNTIL(get("ann", "clerk.heard").count);
    EXPECT(get("ann", "clerk.heard"), "['tea', 'bob']");

    EXPECT(call("ann", "forward", "'bob', 'sum', 1000000"), "500000500000");
}

Test(playground, its_toys_stay_where_the_file_puts_them_and_can_be_played_with, .fini = finish)
{
    connect_to(test_source("worlds/playground"));
    call("chameleon", "grab", "");
    call("chameleon", "grab", "");
    EXPECT(get("chameleon", "shape.color"), "'#f2c14e'");

    call("cube", "move", "[0, 2, -6]");
    EXPECT(loka_value_get(call("cube", "loka.describe", ""), "environment"), "'observatory'");
    call("crate-1", "ignite", "");
    TEST_WAIT_UNTIL(has("crate-3", "fire") && has("crate-6", "fire"));
    cr_assert(not(has("cone", "fire")));
    cr_assert(is_at(get("cube", "transform.position"), (loka_vec3_t){ 0, 2, -6 }));
    cr_assert(is_at(get("crate-6", "transform.position"), (loka_vec3_t){ -3.45, 1.5, -1.6 }));
    cr_assert(is_at(get("drum", "transform.position"), (loka_vec3_t){ 2.7, 1.15, -1.2 }));
}

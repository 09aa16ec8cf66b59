#include "user.h"

#include <fcntl.h>
#include <sys/stat.h>

TestSuite(entities, .fini = test_cluster_down);

Test(entities, the_new_world_runs_with_its_own_component)
{
    const char *world = test_format("%s/mon café", test_folder());
    test_cluster_data();
    PRINTS("", "new", world);
    test_cluster_up(world, 1);
    PRINTS("ball\nclicks\ncube", "ls", "hall");
    PRINTS("true", "call", "ball", "toggle");
    PRINTS("\"gold\"", "get", "ball", "shape.color");
}

Test(entities, an_entity_is_created_changed_moved_and_destroyed)
{
    start_world("environments: {hall: , yard: {imbue: {stopwatch: }}}\nkinds: {toy: {components: "
                "{shape: {kind: cone}}}}",
                2);
    PRINTS("", "create", "le thé", "--in", "hall", "--kind", "toy", "counter={\"value\":5}");
    PRINTS("\"cone\"", "get", "le thé", "shape.kind");
    PRINTS("-2", "call", "le thé", "add", "-7");
    PRINTS("", "set", "le thé", "shape.color", "light blue");
    PRINTS("\"light blue\"", "get", "le thé", "shape.color");

    PRINTS("", "detach", "le thé", "shape");
    PRINTS("{\"counter\":{\"value\":-2}}", "get", "le thé");
    PRINTS("", "attach", "le thé", "transform", "{\"position\":[1,2,3]}");
    PRINTS("[1,2,3]", "get", "le thé", "transform.position");

    PRINTS("", "enter", "le thé", "yard");
    PRINTS("le thé", "ls", "yard");
    PRINTS("", "ls", "hall");
    const char *description = TEST_LOKA_OK("describe", "le thé");
    TEST_CONTAINS(description, "in yard");
    TEST_CONTAINS(description, "stopwatch  imbued");
    TEST_CONTAINS(description, "add amount:int");
    TEST_CONTAINS(description, "Changed");

    FAILS(1, "has 1 member, such as 'le thé'", "destroy", "yard");
    PRINTS("", "destroy", "le thé");
    PRINTS("", "destroy", "yard");
    PRINTS("hall", "ls");
}

Test(entities, bad_input_gets_a_clear_error_and_the_cluster_goes_on)
{
    start_world(small_world, 2);
    const char *nodes =
        test_format("%d %d", pid_of(members("nodes").items[0]), pid_of(members("nodes").items[1]));
    FAILS(1, "ghost", "call", "ghost", "add", "1");
    FAILS(1, "no method 'subtract'", "call", "clicks", "subtract", "1");
    FAILS(1, "whole number", "call", "clicks", "add", "many");
    FAILS(1, "amount", "call", "clicks", "add");
    FAILS(1, "in use", "create", "cube", "--in", "hall");
    FAILS(1, "did you mean 'hall'?", "create", "a", "--in", "hal");
    FAILS(1, "did you mean 'hall'?", "ls", "hal");
    FAILS(1, "did you mean 'counter'?", "create", "a", "countr");
    FAILS(1, "there is no node 'node-99'", "create", "a", "--node", "node-99");
    FAILS(1, "must be a JSON object", "attach", "cube", "counter", "5");
    FAILS(1, "did you mean 'color'?", "get", "cube", "shape.colour");
    FAILS(1, "cannot contain '/'", "create", "a/b");
    FAILS(1, "valid UTF-8", "create", "caf\xE9");
    FAILS(1, "valid UTF-8", "set", "cube", "shape.color", "caf\xE9");
    FAILS(1, "must be finite", "call", "clicks", "add", "1e999");
    FAILS(1, "must be finite", "call", "cube", "move", "[0,1e999,0]");
    FAILS(1, "must be finite", "call", "cube", "move", "[0,NaN,0]");
    FAILS(1, "must be finite", "set", "cube", "shape.opacity", "-Infinity");
    FAILS(1, "not supported by this version", "call", "clicks", "add", "@numbers.csv");

    PRINTS("1", "call", "clicks", "add", "1");
    PRINTS("[0,1,0]", "get", "cube", "transform.position");
    PRINTS("clicks\ncube\nhall", "ls");
    cr_assert_str_eq(
        test_format("%d %d", pid_of(members("nodes").items[0]), pid_of(members("nodes").items[1])),
        nodes);
}

static const char relay[] =
    "#include <loka/component.h>\n"
    "static loka_status_t pass_on(loka_turn_t *turn)\n"
    "{\n"
    "    return loka_call(turn, &(loka_call_t){ loka_argument(turn, 0).text, \"add\",\n"
    "                                           LOKA_LIST_OF(loka_int(3)), .answers = true });\n"
    "}\n"
    "const loka_component_t relay_component = {\n"
    "    .name = \"relay\", .methods = { { \"pass_on\", pass_on, { { \"to\", LOKA_TEXT } } } } "
    "};\n";

Test(entities, three_nodes_share_the_entities_which_call_each_other_by_name)
{
    const char *world = world_with(
        test_format("environments: {hall: }\nentities:\n%s",
                    numbered_lines("  e%d: {in: hall, components: {counter: , relay: }}", 60)));
    test_write(test_format("%s/components/relay.c", world), relay);
    test_cluster_up(world, 3);
    const char *places = test_run(TEST_WORDS(test_program("loka"), "call", "-"),
                                  numbered_lines("[\"e%d\",\"loka.where\"]", 60))
                             .out;
    loka_value_t nodes = members("nodes");
    cr_assert(eq(u32, nodes.count, 3));
    LOKA_EACH (node, nodes)
        TEST_CONTAINS(places, test_format("\"%s\"", id_of(*node)));

    const char *home = TEST_LOKA_OK("where", "e0");
    const char *elsewhere = id_of(nodes.items[!strcmp(id_of(nodes.items[0]), home)]);
    PRINTS("", "create", "far", "--in", "hall", "--node", elsewhere, "counter");
    PRINTS(elsewhere, "where", "far");
    PRINTS("3", "call", "e0", "pass_on", "far");
    PRINTS("3", "get", "far", "counter.value");
}

Test(entities, a_stream_of_calls_is_answered_in_order_beyond_the_window)
{
    enum { CALLS = 40000 };
    start_world(small_world, 2);
    PRINTS("", "set", "clicks", "counter.value", "-1");
    test_result_t result = test_run(TEST_WORDS(test_program("loka"), "call", "-"),
                                    numbered_lines("[\"clicks\",\"add\",1]", CALLS));
    cr_assert(eq(int, result.status, 0), "%s", result.err);
    assert_same(result.out, numbered_lines("{\"result\":%d}", CALLS), __LINE__);
}

Test(entities, each_bad_line_of_a_stream_gets_its_own_error)
{
    start_world(small_world, 1);
    const char *input =
        test_format("[\"clicks\",\"add\",1]\r\n\nnonsense\n[\"ghost\",\"add\",1]\n[\"clicks\"]\n["
                    "\"clicks\",\"add\",1e999]\n"
                    "[\"clicks\",\"add\",\"\xE9\"]\n%020000000d\n[\"clicks\",\"add\",1]",
                    1);
    const char *const starts[] = { "{\"result\":1}",
                                   "{\"error\":\"bad_argument\"",
                                   "{\"error\":\"no_entity\"",
                                   "{\"error\":\"bad_argument\"",
                                   "{\"error\":\"bad_argument\"",
                                   "{\"error\":\"bad_argument\"",
                                   "{\"error\":\"too_large\"",
                                   "{\"result\":2}" };
    test_result_t result = test_run(TEST_WORDS(test_program("loka"), "call", "-"), input);
    cr_assert(eq(int, result.status, 1));
    cr_assert(eq(sz, count_lines(result.out), LOKA_COUNT(starts)), "%s", result.out);
    const char *line = result.out;
    for (size_t i = 0; i < LOKA_COUNT(starts); line += strcspn(line, "\n") + 1, i++)
        cr_assert(strncmp(line, starts[i], strlen(starts[i])) == 0, "line %zu of %s", i,
                  result.out);
}

Test(entities, a_stream_answers_while_its_input_is_still_open)
{
    start_world(small_world, 1);
    const char *pipe = test_format("%s/calls", test_folder()), call[] = "[\"clicks\",\"add\",1]\n";
    cr_assert(mkfifo(pipe, 0600) == 0);
    test_process_t stream = test_start(
        TEST_WORDS("sh", "-c", "exec \"$0\" call - <\"$1\"", test_program("loka"), pipe), NULL);
    int input = open(pipe, O_WRONLY | O_CLOEXEC);
    for (size_t i = 1; i <= 2; i++) {
        cr_assert(write(input, call, strlen(call)) > 0);
        TEST_WAIT_UNTIL(count_lines(test_read(stream.out_path)) == i);
    }
    close(input);
    cr_assert_str_eq(test_finish(stream).out, "{\"result\":1}\n{\"result\":2}\n");
}

Test(entities, a_token_is_made_listed_and_revoked)
{
    start_world(small_world, 1);
    loka_value_t made = test_json(TEST_LOKA_OK("token", "builder", "--name", "Ada", "--env", "hall",
                                               "--expires", "2h", "--json"));
    const char *token = loka_value_text(loka_value_get(made, "token"), "?");
    cr_assert_str_eq(
        loka_value_text(loka_value_get(made, "link"), ""),
        test_format("%s#token=%s", loka_value_get(test_cluster_status(), "url").text, token));
    cr_assert(epsilon_eq(dbl,
                         loka_value_number(loka_value_get(made, "expires"), 0) -
                             loka_value_number(loka_value_get(made, "created"), 0),
                         7200, 60));
    const char *listed = TEST_LOKA_OK("token", "list");
    TEST_CONTAINS(listed, test_format("%s  builder  Ada   hall", id_of(made)));
    cr_assert(strstr(listed, token) == NULL);
    FAILS(1, "did you mean 'hall'?", "token", "visitor", "--env", "hal");

    const char *link = strchr(TEST_LOKA_OK("token", "admin"), '\n');
    PRINTS("", "token", "revoke", link ? link + 1 : "");
    PRINTS("", "token", "revoke", "Ada");
    FAILS(1, "no token matches", "token", "revoke", token);
    cr_assert(eq(u32, test_json(TEST_LOKA_OK("token", "list", "--json")).count, 1),
              "only the link that `up` printed is left");
}

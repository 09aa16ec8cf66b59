#include "user.h"

TestSuite(nodes, .fini = test_cluster_down);

Test(nodes, migrate_moves_one_entity_and_drain_empties_a_node_for_good)
{
    start_world(small_world, 2);
    PRINTS("5", "call", "clicks", "add", "5");
    loka_value_t nodes = members("nodes");
    LOKA_EACH (node, nodes) {
        PRINTS("", "migrate", "clicks", id_of(*node));
        PRINTS(id_of(*node), "where", "clicks");
    }
    FAILS(1, "the nodes are", "migrate", "clicks", "node-99");

    PRINTS("", "drain", id_of(nodes.items[1]));
    PRINTS(id_of(nodes.items[0]), "where", "clicks");
    PRINTS("6", "call", "clicks", "add", "1");
    TEST_WAIT_UNTIL(strstr(TEST_LOKA_OK("logs", "up"), "has left"));
    cr_assert(eq(u32, members("nodes").count, 1));
    FAILS(1, "is the only node", "drain", id_of(nodes.items[0]));
}

Test(nodes, scale_returns_once_the_nodes_share_the_virtual_servers)
{
    start_world(test_format("entities:\n%s",
                            numbered_lines("  e%1$d: {components: {counter: {value: %1$d}}}", 200)),
                1);
    for (const char *const *count = TEST_WORDS("4", "1"); *count; count++) {
        PRINTS("", "scale", *count);
        loka_value_t nodes = members("nodes");
        cr_assert_str_eq(test_format("%u", nodes.count), *count);
        LOKA_EACH (node, nodes)
            cr_assert(
                eq(i64, loka_value_get(*node, "virtual_servers").integer, 1024 / nodes.count));
        assert_same(test_run(TEST_WORDS(test_program("loka"), "call", "-"),
                             numbered_lines("[\"e%d\",\"add\",0]", 200))
                        .out,
                    numbered_lines("{\"result\":%d}", 200), __LINE__);
    }
}

Test(nodes, scale_replaces_a_node_that_has_just_been_drained)
{
    start_world(small_world, 2);
    const char *drained = id_of(members("nodes").items[0]);
    PRINTS("", "drain", drained);
    PRINTS("", "scale", "2");
    cr_assert(eq(u32, members("nodes").count, 2));
    FAILS(1, "there is no node", "drain", drained);
}

Test(nodes, status_and_top_show_every_node)
{
    start_world(small_world, 2);
    const char *status = TEST_LOKA_OK("status"), *top = TEST_LOKA_OK("top", "--count", "1");
    loka_value_t nodes = members("nodes");
    cr_assert(eq(u32, nodes.count, 2));
    LOKA_EACH (node, nodes) {
        TEST_CONTAINS(status, test_format(" %d ", pid_of(*node)));
        TEST_CONTAINS(top, id_of(*node));
    }
    TEST_CONTAINS(test_read(test_format("/proc/%d/comm", redis_pid())), "redis");
    TEST_WAIT_UNTIL(strstr(TEST_LOKA_OK("status"), "ready, 3 entities, 0 clients"));
}

static const char fragile[] =
    "#include <loka/component.h>\n"
    "static loka_status_t drop(loka_turn_t *turn) { __builtin_trap(); }\n"
    "static loka_status_t tap(loka_turn_t *turn) { return loka_reply(turn, loka_int(1)); }\n"
    "const loka_component_t fragile_component = {\n"
    "    .name = \"fragile\", .methods = { { \"drop\", drop }, { \"tap\", tap } } };\n";

Test(nodes, a_component_that_crashed_is_shown_as_suspended_until_it_is_resumed)
{
    const char *world = world_with("entities: {vase: {components: {fragile: }}}");
    test_write(test_format("%s/components/fragile.c", world), fragile);
    test_cluster_up(world, 1);
    FAILS(1, "is not suspended", "resume", "fragile");
    cr_assert(eq(int, TEST_LOKA("call", "vase", "drop").status, 1));
    TEST_WAIT_UNTIL(strstr(TEST_LOKA("status").out, "Suspended: fragile, which "));
    TEST_CONTAINS(TEST_LOKA_OK("status"), "in 'drop' of vase");
    TEST_WAIT_UNTIL(strstr(TEST_LOKA("call", "vase", "tap").err, "suspended"));
    PRINTS("", "resume", "fragile");
    PRINTS("1", "call", "vase", "tap");
}

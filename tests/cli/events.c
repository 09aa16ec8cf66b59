/* Connections and events, on a real cluster. */
#include "user.h"

TestSuite(events, .fini = test_cluster_down);

/* Counts the events that follow the one before them, and all others. */
static const char listener[] =
    "#include <loka/component.h>\n"
    "typedef struct { int64_t last, faults, laps; } listener_t;\n"
    "static loka_status_t hear(loka_turn_t *turn) {\n"
    "    listener_t *self = loka_self(turn);\n"
    "    int64_t value = loka_argument(turn, 0).integer;\n"
    "    self->faults += value != self->last + 1 || loka_events_missed(turn);\n"
    "    self->last = value;\n"
    "    return LOKA_OK;\n"
    "}\n"
    "static loka_status_t spin(loka_turn_t *turn) {\n"
    "    ((listener_t *)loka_self(turn))->laps++;\n"
    "    loka_produce(turn, \"Spin\", loka_void());\n"
    "    return loka_produce(turn, \"Spin\", loka_void());\n"
    "}\n"
    "const loka_component_t listener_component = {\n"
    "    .name = \"listener\", .size = sizeof(listener_t),\n"
    "    .attributes = { { LOKA_FIELD(listener_t, last) }, { LOKA_FIELD(listener_t, faults) },\n"
    "                    { LOKA_FIELD(listener_t, laps) } },\n"
    "    .produces = { { \"Spin\", LOKA_VOID } },\n"
    "    .consumes = { { \"Changed\", hear, LOKA_INT }, { \"Spin\", spin, LOKA_VOID } },\n"
    "};\n";

static const char pair[] = "environments: {hall: }\n"
                           "entities:\n"
                           "  a: {in: hall, components: {counter: }}\n"
                           "  b: {in: hall, components: {listener: }}\n"
                           "connections: [[a, b]]\n";

static const char *world_with_listener(const char *yaml)
{
    const char *world = world_with(yaml);
    test_write(test_format("%s/components/listener.c", world), listener);
    return world;
}

static const char *node_id(size_t index)
{
    return id_of(members("nodes").items[index]);
}

static void start_apart(void)
{
    test_cluster_up(world_with_listener(pair), 2);
    PRINTS("", "migrate", "a", node_id(0));
    PRINTS("", "migrate", "b", node_id(1));
}

static test_process_t start_adding(int count)
{
    return test_start(TEST_WORDS(test_program("loka"), "call", "-"),
                      numbered_lines("[\"a\",\"add\",1]", count));
}

static void add(int count)
{
    cr_assert(eq(int, test_finish(start_adding(count)).status, 0));
}

static int64_t first_node(const char *counter)
{
    return loka_value_int(loka_value_get(members("nodes").items[0], counter), -1);
}

/* Adds, and waits for a report of the producer's node that has seen all of it. */
static int64_t bytes_sent_after_adding(int count)
{
    int64_t turns = first_node("turns");
    add(count);
    TEST_WAIT_UNTIL(first_node("turns") >= turns + count);
    turns = first_node("turns");
    TEST_WAIT_UNTIL(TEST_LOKA("where", "a").status == 0 && first_node("turns") > turns + 2);
    return first_node("sent_bytes");
}

Test(events, an_event_that_nobody_consumes_sends_no_bytes_between_nodes)
{
    start_apart();
    int64_t before = bytes_sent_after_adding(1);
    cr_assert(gt(i64, bytes_sent_after_adding(1000), before + 10000));

    PRINTS("", "detach", "b", "listener");
    /* Its answer follows what b has said before. */
    PRINTS("", "connect", "b", "a");
    before = bytes_sent_after_adding(1);
    cr_assert(eq(i64, bytes_sent_after_adding(1000), before));
}

Test(events, events_keep_their_order_through_migrations_and_a_restart)
{
    enum { ROUNDS = 4, EACH = 5000 };
    start_apart();
    const char *nodes[] = { node_id(0), node_id(1) };
    for (int round = 0; round < ROUNDS; round++) {
        test_process_t adding = start_adding(EACH);
        PRINTS("", "migrate", "b", nodes[round % 2]);
        PRINTS("", "migrate", "a", nodes[!(round % 2)]);
        cr_assert(eq(int, test_finish(adding).status, 0));
    }
    add(EACH);
    TEST_LOKA_OK("down");
    test_cluster_up(NULL, 2);
    add(1);
    TEST_WAIT_UNTIL(NOW_PRINTS("25001", "get", "b", "listener.last"));
    PRINTS("0", "get", "b", "listener.faults");
}

Test(events, a_cycle_that_multiplies_does_not_starve_its_node)
{
    test_cluster_up(world_with_listener(pair), 1);
    PRINTS("", "create", "loop", "listener");
    PRINTS("", "emit", "loop", "Spin");
    TEST_WAIT_UNTIL(test_json(TEST_LOKA_OK("get", "loop", "listener.laps")).integer > 300000);
    add(100);
    TEST_WAIT_UNTIL(NOW_PRINTS("100", "get", "b", "listener.last"));
    PRINTS("", "destroy", "loop");
}

Test(events, connect_emit_and_disconnect_say_what_is_wrong)
{
    test_cluster_up(world_with_listener(pair), 2);
    PRINTS("", "create", "knob", "button");
    FAILS(1, "knob produces 'Pressed' as void, but b consumes 'Changed' as int", "connect", "knob",
          "b", "--map", "Pressed=Changed");
    FAILS(2, "OUT=IN", "connect", "knob", "b", "--map", "Pressed");
    FAILS(1, "nobody", "connect", "knob", "nobody");
    FAILS(1, "not connected", "disconnect", "knob", "b");
    FAILS(1, "as int", "emit", "b", "Changed", "x");
    PRINTS("", "emit", "b", "Changed", "7");
    PRINTS("7", "get", "b", "listener.last");

    PRINTS("", "create", "lamp", "toggle={\"when\":\"Flip\"}");
    PRINTS("", "connect", "knob", "lamp", "--map", "Pressed=Flip");
    TEST_CONTAINS(TEST_LOKA_OK("describe", "knob"), "Pressed=Flip");
    TEST_LOKA_OK("call", "knob", "press");
    TEST_WAIT_UNTIL(NOW_PRINTS("true", "get", "lamp", "toggle.on"));
    PRINTS("", "destroy", "knob");
    PRINTS("", "disconnect", "knob", "lamp");
    PRINTS("[]", "call", "lamp", "loka.connections");
}

static const char *peers(const char *name)
{
    const char *names = "";
    loka_value_t connections = test_json(TEST_LOKA_OK("call", name, "loka.connections"));
    LOKA_EACH (connection, connections)
        names = test_format("%s%s ", names, loka_value_get(*connection, "to").text);
    return names;
}

Test(events, apply_changes_only_the_connections_that_changed_and_reset_restores_all)
{
    static const char three[] = "environments: {hall: }\n"
                                "entities: {a: {in: hall}, b: {in: hall}, c: {in: hall}}\n";
    start_empty(2);
    const char *world = world_with(test_format("%sconnections: [[a, b], [c, b]]", three));
    TEST_CONTAINS(TEST_LOKA("apply", world).err, "2 connected");
    PRINTS("", "disconnect", "a", "b");
    PRINTS("", "connect", "a", "c");
    rewrite(world, test_format("%sconnections: [[b, a]]", three));
    TEST_CONTAINS(TEST_LOKA("apply", world).err, "Applied: 1 disconnected");
    cr_assert_str_eq(peers("b"), "");
    cr_assert_str_eq(peers("a"), "c ");

    PRINTS("", "destroy", "b");
    TEST_LOKA_OK("reset", "hall");
    cr_assert_str_eq(peers("a"), "b ");
    cr_assert_str_eq(peers("b"), "a ");
    cr_assert_str_eq(peers("c"), "");
}

Test(events, a_save_applies_to_the_same_world_and_reset_returns_to_it)
{
    test_cluster_up(world_with_listener(pair), 2);
    static const char odd[] = "\"true: [#1], \\\"ü\\\"\\n\\u007f\"";
    PRINTS("", "create", "no", "--in", "hall", "transform={\"position\":[1,0.1,3]}", "button");
    PRINTS("", "set", "no", "button.event", "\"12\"");
    PRINTS("", "create", "x: y", "--in", "hall", test_format("shape={\"color\":%s}", odd));
    PRINTS("", "create", "ghost", "--transient");
    PRINTS("", "connect", "no", "a", "--map", "12=Twelve");
    PRINTS("", "connect", "a", "no", "--map", "Changed=on");
    PRINTS("", "connect", "ghost", "a");
    add(3);
    TEST_WAIT_UNTIL(NOW_PRINTS("3", "get", "b", "listener.last"));
    const char *file = test_format("%s/save.yaml", test_folder());
    PRINTS("", "save", file);
    const char *saved = test_read(file), *colour = TEST_LOKA_OK("get", "x: y", "shape.color");
    TEST_CONTAINS(saved, "counter: {value: 3}");

    add(2);
    TEST_WAIT_UNTIL(NOW_PRINTS("5", "get", "b", "listener.last"));
    PRINTS("", "destroy", "no");
    PRINTS("", "destroy", "x: y");
    PRINTS("", "disconnect", "a", "b");
    TEST_LOKA_OK("reset", "hall", "--to", file);
    PRINTS(colour, "get", "x: y", "shape.color");
    PRINTS("", "save", file);
    cr_assert_str_eq(test_read(file), saved);

    TEST_LOKA_OK("apply", file);
    PRINTS("", "save", file);
    cr_assert_str_eq(test_read(file), saved);
}

Test(events, the_playground_saves_to_a_file_that_applies)
{
    test_cluster_up(test_source("worlds/playground"), 1);
    const char *file = test_format("%s/save.yaml", test_folder()), *names = TEST_LOKA_OK("ls");
    PRINTS("", "save", file);
    TEST_LOKA_OK("apply", file);
    PRINTS(names, "ls");
}

Test(events, the_manuals_world_lights_its_lamp)
{
    const char *start = strstr(test_read(test_source("docs/events.md")), "```yaml\n") + 8;
    start_world(test_format("%.*s", (int)(strstr(start, "```") - start), start), 2);
    TEST_LOKA_OK("call", "knob", "press");
    TEST_WAIT_UNTIL(NOW_PRINTS("\"gold\"", "get", "lamp", "shape.color"));
}

Test(events, a_connection_outlives_the_death_of_either_node)
{
    test_cluster_up(world_with_listener(pair), 2);
    for (int round = 1; round <= 2; round++) {
        const char *home = TEST_LOKA_OK("where", round == 1 ? "a" : "b");
        loka_value_t nodes = members("nodes");
        LOKA_EACH (node, nodes)
            if (!strcmp(id_of(*node), home))
                kill(pid_of(*node), SIGKILL);
        TEST_WAIT_UNTIL(strcmp(TEST_LOKA("where", "a").out, test_format("%s\n", home)) != 0 &&
                        TEST_LOKA("where", "a").status == 0 && TEST_LOKA("where", "b").status == 0);
        /* The first may go to the dead node's address, and be lost. */
        TEST_WAIT_UNTIL(test_json(TEST_LOKA_OK("call", "a", "add", "1")).integer ==
                        test_json(TEST_LOKA_OK("get", "b", "listener.last")).integer);
    }
}

Test(events, a_switchboard_keeps_the_files_renaming_through_a_reset)
{
    start_world("environments: {hall: {components: {switchboard: }, imbue: {plug: }}}\n"
                "entities:\n"
                "  knob: {in: hall, components: {button: }}\n"
                "  fan: {in: hall, components: {toggle: }}\n"
                "  lamp: {in: hall, components: {toggle: {when: Flip}}}\n"
                "connections: [[knob, lamp, {Pressed: Flip}]]\n",
                2);
    for (int round = 0; round < 2; round++) {
        TEST_WAIT_UNTIL(strstr(peers("knob"), "fan") &&
                        !strstr(TEST_LOKA_OK("describe", "knob"), "joining"));
        TEST_LOKA_OK("call", "knob", "press");
        TEST_WAIT_UNTIL(NOW_PRINTS("true", "get", "lamp", "toggle.on"));
        TEST_WAIT_UNTIL(NOW_PRINTS("true", "get", "fan", "toggle.on"));
        TEST_LOKA_OK("reset", "hall");
        PRINTS("false", "get", "lamp", "toggle.on");
    }
}

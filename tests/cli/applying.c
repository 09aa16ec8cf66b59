#include "user.h"

TestSuite(applying, .fini = test_cluster_down);

/* Returns what it said. */
static const char *apply(const char *yaml)
{
    test_result_t result = TEST_LOKA("apply", world_with(yaml));
    cr_assert(eq(int, result.status, 0), "%s", result.err);
    return result.err;
}

static const char *toys(const char *color, const char *entities)
{
    return test_format("environments: {hall: , yard: }\n"
                       "kinds: {toy: {components: {transform: , shape: {color: %s}}}}\n"
                       "entities: {%s}\n",
                       color, entities);
}

Test(applying, only_what_changed_in_the_file_changes)
{
    start_empty(2);
    const char *entities = "a: {in: hall, kind: toy}, b: {in: hall, kind: toy}, c: {kind: toy, "
                           "components: {shape: {color: tan}}}";
    TEST_CONTAINS(apply(toys("red", entities)), "5 created");
    TEST_LOKA_OK("call", "a", "move", "[1,2,3]");
    PRINTS("", "enter", "a", "yard");
    PRINTS("", "destroy", "b");
    TEST_CONTAINS(apply(toys("red", entities)), "no entity changed");

    TEST_CONTAINS(apply(toys("blue", entities)), "'b' was destroyed, and stays so");
    PRINTS("\"blue\"", "get", "a", "shape.color");
    PRINTS("\"tan\"", "get", "c", "shape.color");
    PRINTS("[1,2,3]", "get", "a", "transform.position");
    PRINTS("a", "ls", "yard");
    PRINTS("", "ls", "hall");
}

Test(applying, components_attributes_and_lending_follow_the_file)
{
    start_empty(2);
    apply("environments: {hall: }\nentities: {a: {in: hall, components: {counter: {value: 4}, "
          "shape: , transform: }}}");
    PRINTS("", "detach", "a", "transform");
    apply("environments: {hall: {imbue: {stopwatch: }}}\nentities: {a: {in: hall, components: "
          "{counter: }}}");
    PRINTS("0", "get", "a", "counter.value");
    PRINTS("0", "call", "a", "elapsed");
    FAILS(1, "shape", "get", "a", "shape.color");
}

Test(applying, an_entity_is_set_aside_and_comes_back_with_its_state)
{
    start_empty(2);
    apply(toys("red", "a: {in: hall, kind: toy, components: {counter: }}"));
    PRINTS("7", "call", "a", "add", "7");
    TEST_CONTAINS(apply(toys("red", "")), "1 set aside");
    PRINTS("hall\nyard", "ls");

    PRINTS("", "create", "a");
    FAILS(1, "another entity has taken the name", "apply",
          world_with(toys("red", "a: {in: hall}")));
    PRINTS("", "destroy", "a");
    TEST_CONTAINS(apply(toys("blue", "a: {in: yard, kind: toy, components: {counter: }}")),
                  "1 brought back");
    PRINTS("7", "get", "a", "counter.value");
    PRINTS("\"blue\"", "get", "a", "shape.color");
    PRINTS("a", "ls", "yard");
}

Test(applying, an_environment_takes_what_was_made_in_it_along_and_brings_it_back)
{
    start_empty(2);
    const char *both = "environments: {hall: , yard: }\nentities: {a: {in: hall}}";
    apply(both);
    PRINTS("", "create", "guest", "--in", "yard", "counter={\"value\":9}");
    PRINTS("", "create", "cursor", "--in", "yard", "--transient");
    PRINTS("", "enter", "a", "yard");
    apply("environments: {hall: }\nentities: {a: {in: hall}}");
    PRINTS("a\nhall", "ls");
    PRINTS("a", "ls", "hall");
    apply(both);
    PRINTS("guest", "ls", "yard");
    PRINTS("9", "get", "guest", "counter.value");
}

Test(applying, a_faulty_file_changes_nothing)
{
    start_world(small_world, 1);
    FAILS(1, "world.yaml:3: ", "apply", world_with("entities:\n  fine: {}\n  bad: {in: hall}\n"));
    FAILS(1, "'hall' is stored as an environment", "apply",
          world_with("entities: {fine: , hall: }"));
    PRINTS("clicks\ncube\nhall", "ls");
}

Test(applying, an_entity_that_the_cluster_refuses_is_named_and_can_be_mended)
{
    start_empty(1);
    FAILS(1, "world.yaml:3: cannot create 'bad'", "apply",
          world_with(
              "entities:\n  fine: {}\n  bad: {components: {transform: {scale: [0, 0, 0]}}}\n"));
    PRINTS("fine", "ls");
    TEST_CONTAINS(apply("entities: {fine: , bad: {components: {transform: }}}"), "1 created");
}

/* Kills an apply once `e0` has reached the new value, and long before the last entity has. */
static void cut_off(int value)
{
    const char *line = test_format("  e%%d: {components: {counter: {value: %d}}}", value);
    const char *many = world_with(test_format("entities:\n%s", numbered_lines(line, 12000)));
    test_process_t cut = test_start(TEST_WORDS(test_program("loka"), "apply", many), NULL);
    TEST_WAIT_UNTIL(strtol(TEST_LOKA("get", "e0", "counter.value").out, NULL, 10) == value);
    test_stop(cut, SIGKILL);
}

Test(applying, an_apply_that_is_cut_off_is_finished_by_the_next_whatever_that_holds)
{
    start_empty(2);
    const char *one = "entities: {e0: {components: {counter: {value: 1}}}}";
    apply(one);
    cut_off(2);
    apply(one);
    PRINTS("e0", "ls");
    PRINTS("1", "get", "e0", "counter.value");

    cut_off(3);
    apply("{}");
    apply(one);
    PRINTS("e0", "ls");
    PRINTS("1", "get", "e0", "counter.value");
}

static const char *gauge(const char *fields, const char *attributes, int answer)
{
    return test_format(
        "#include <loka/component.h>\n"
        "typedef struct { %s } gauge_t;\n"
        "static loka_status_t version(loka_turn_t *turn) { return loka_reply(turn, loka_int(%d)); "
        "}\n"
        "const loka_component_t gauge_component = { .name = \"gauge\", .size = sizeof(gauge_t),\n"
        "    .attributes = { %s }, .methods = { { \"version\", version } } };\n",
        fields, answer, attributes);
}

Test(applying, new_code_keeps_stored_data_and_code_that_would_lose_it_is_refused)
{
    start_empty(2);
    const char *world = world_with("entities: {a: {components: {gauge: }}}");
    const char *source = test_format("%s/components/gauge.c", world),
               *level = "{ LOKA_FIELD(gauge_t, level) }";
    test_write(source, gauge("const char *level;", level, 1));
    PRINTS("", "apply", world);
    PRINTS("", "set", "a", "gauge.level", "high");

    test_write(source, gauge("double extra; const char *level;",
                             test_format("{ LOKA_FIELD(gauge_t, extra) }, %s", level), 2));
    PRINTS("", "apply", world);
    PRINTS("2", "call", "a", "version");

    test_write(source, gauge("bool level;", level, 3));
    FAILS(1, "level", "apply", world);
    PRINTS("2", "call", "a", "version");
    PRINTS("\"high\"", "get", "a", "gauge.level");
}

Test(applying, watch_applies_each_edit_and_outlives_a_faulty_one)
{
    start_empty(1);
    const char *world = world_with("entities: {a: }");
    test_process_t watch =
        test_start(TEST_WORDS(test_program("loka"), "apply", world, "--watch"), NULL);
    TEST_WAIT_UNTIL(NOW_PRINTS("a", "ls"));
    rewrite(world, "entities: {a: {in: nowhere}}");
    TEST_WAIT_UNTIL(strstr(test_read(watch.err_path), "there is no environment 'nowhere'"));
    rewrite(world, "entities: {b: }");
    TEST_WAIT_UNTIL(NOW_PRINTS("b", "ls"));
    test_stop(watch, SIGTERM);
}

Test(applying, reset_returns_one_environment_to_the_file_and_leaves_people_in_it)
{
    start_world(toys("red", "a: {in: hall, kind: toy}, b: {in: hall}, c: {in: yard, components: "
                            "{counter: }}, d: {in: yard}"),
                2);
    TEST_LOKA_OK("call", "a", "move", "[1,2,3]");
    PRINTS("", "attach", "a", "counter");
    PRINTS("", "enter", "a", "yard");
    PRINTS("", "destroy", "b");
    PRINTS("5", "call", "c", "add", "5");
    PRINTS("", "enter", "d", "hall");
    PRINTS("", "create", "litter", "--in", "hall");
    PRINTS("", "create", "person", "--in", "hall", "--transient");

    PRINTS("", "reset", "hall");
    PRINTS("a\nb\nperson", "ls", "hall");
    PRINTS("c\nd", "ls", "yard");
    PRINTS("[0,0,0]", "get", "a", "transform.position");
    FAILS(1, "counter", "get", "a", "counter.value");
    PRINTS("5", "get", "c", "counter.value");
    FAILS(1, "did you mean 'hall'?", "reset", "hal");

    PRINTS("", "reset", "hall", "--to",
           world_with(toys("green", "a: {in: hall, kind: toy}, e: {in: hall}")));
    PRINTS("a\ne\nperson", "ls", "hall");
    PRINTS("\"green\"", "get", "a", "shape.color");
}

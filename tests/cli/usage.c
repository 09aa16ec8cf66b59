/* What needs no cluster. */
#include "user.h"

static void use_empty_data(void)
{
    test_cluster_data();
}

TestSuite(usage, .init = use_empty_data, .fini = test_cluster_down);

Test(usage, every_command_has_help_and_a_place_in_the_manual)
{
    const char *manual = test_read(test_source("docs/command.md"));
    int count = 0;
    for (const char *line = TEST_LOKA_OK("--help"); (line = strstr(line, "\n  ")); count++) {
        line += strlen("\n  ");
        const char *name = test_format("%.*s", (int)strcspn(line, " "), line);
        TEST_CONTAINS(TEST_LOKA_OK(name, "--help"), test_format("Usage: loka %s", name));
        TEST_CONTAINS(manual, test_format("`%s", name));
    }
    cr_assert(ge(int, count, 27));
}

Test(usage, wrong_usage_exits_with_2_and_says_what_is_wrong)
{
    FAILS(2, "did you mean 'status'?", "stauts");
    FAILS(2, "did you mean --nodes?", "up", "--node", "3");
    FAILS(2, "--nodes must be a whole number from 1 to 64, not '0'", "up", "--nodes=0");
    FAILS(2, "--port must be a whole number from 0 to 65535", "up", "--port", "70000");
    FAILS(2, "--port needs a value", "up", "--port");
    FAILS(2, "Usage: loka set NAME", "set", "cube");
    FAILS(2, "'b' is one argument too many", "where", "a", "b");
    FAILS(2, "name the method", "call", "cube");
    FAILS(2, "the roles are visitor, builder and admin", "token", "king");
    FAILS(2, "--expires takes a span", "token", "visitor", "--expires", "soon");
    FAILS(2, "--expires must lie within", "token", "visitor", "--expires", "2001-01-01T00:00:00Z");
    FAILS(2, "--timeout takes seconds", "ls", "--timeout", "nan");
}

Test(usage, with_no_cluster_a_command_says_how_to_start_one)
{
    FAILS(1, "`loka up WORLD` starts one", "ls");
    FAILS(1, "no world has been started", "up");
    FAILS(1, "nowhere.json", "--cluster", test_format("%s/nowhere.json", test_folder()), "ls");
    PRINTS("", "down");
}

Test(usage, a_local_command_will_not_pass_for_one_on_another_cluster)
{
    setenv("LOKA_CLUSTER", test_format("%s/other.json", test_folder()), 1);
    FAILS(1, "$LOKA_CLUSTER names another", "down");
}

Test(usage, new_never_writes_over_a_world)
{
    const char *world = world_with("{} # Mine.");
    FAILS(1, "is not empty", "new", world);
    cr_assert_str_eq(test_read(test_format("%s/world.yaml", world)), "{} # Mine.");
}

Test(usage, check_passes_the_playground_and_places_a_fault)
{
    TEST_CONTAINS(TEST_LOKA_OK("check", test_source("worlds/playground")), "ok: 2 environments");
    const char *world = world_with("entities:\n  a: {components: {countr: {}}}\n");
    FAILS(1, test_format("%s/world.yaml:2: ", world), "check", world);
    FAILS(1, "No such file", "check", test_folder());
}

Test(usage, the_manuals_world_is_sound)
{
    const char *start = strstr(test_read(test_source("docs/world-files.md")), "```yaml\n");
    start = start ? start + strlen("```yaml\n") : "";
    TEST_CONTAINS(
        TEST_LOKA_OK("check", world_with(test_format("%.*s", (int)strcspn(start, "`"), start))),
        "ok: 1 environment");
}

/* The manual's own examples, taken from its pages and run. */
#include "support/support.h"

#include <unistd.h>

TestSuite(manual, .fini = test_cluster_down);

typedef struct {
    const char *language, *text;
} block_t;

/* The next fenced block from `*page` on. */
static bool next_block(const char **page, block_t *block)
{
    const char *fence = strstr(*page, "\n```");
    if (!fence)
        return false;
    const char *language = fence + strlen("\n```"), *text = strchr(language, '\n') + 1;
    const char *end = strstr(text, "\n```\n");
    *block = (block_t){ test_format("%.*s", (int)(text - 1 - language), language),
                        test_format("%.*s\n", (int)(end - text), text) };
    *page = end + strlen("\n```");
    return true;
}

static const char *first_block(const char *path)
{
    const char *page = test_read(test_source(path));
    block_t block;
    cr_assert(next_block(&page, &block));
    return block.text;
}

static test_result_t shell(const char *command)
{
    return test_run(TEST_WORDS("sh", "-c", command), NULL);
}

/* Commands follow `$ `, and what one prints follows it. An event takes a moment to arrive, so an
 * attribute is read until it is right. */
static void type_commands(const char *text)
{
    while (*text) {
        const char *output = strchr(text, '\n') + 1, *end = output;
        while (*end && *end != '$')
            end = strchr(end, '\n') + 1;
        const char *command = test_format("%.*s", (int)(output - text - 3), text + 2);
        const char *expected = test_format("%.*s", (int)(end - output), output);
        if (strstr(command, "loka get"))
            TEST_WAIT_UNTIL(!strcmp(shell(command).out, expected));
        else if (strstr(command, "loka up"))
            test_cluster_up("demo", 2);
        else if (*expected)
            cr_assert_str_eq(test_format("%s\n", test_output(TEST_WORDS("sh", "-c", command))),
                             expected);
        else
            test_output(TEST_WORDS("sh", "-c", command));
        text = end;
    }
}

/* A file's first line is a comment that names it. A reader is slower than `up`; this waits. */
static void save_file(const char *text)
{
    const char *name = strstr(text, "demo/"), *end = strchr(text, '\n');
    cr_assert(name != NULL && name < end, "this block names no file: %s", text);
    const char *path = test_format("%.*s", (int)(end - name), name);
    const char *draft = test_write("draft", test_format("%s%s", test_read(path), text));
    test_output(TEST_WORDS("install", "-D", draft, path));
    TEST_LOKA_OK("apply", "demo");
}

Test(manual, the_tutorial_runs_as_written)
{
    const char *page = test_read(test_source("docs/tutorial.md"));
    setenv("PATH", test_format("%s:%s", test_program(""), getenv("PATH")), 1);
    test_cluster_data();
    cr_assert(chdir(test_folder()) == 0);
    const char *languages = "";
    for (block_t block; next_block(&page, &block);) {
        (strcmp(block.language, "console") ? save_file : type_commands)(block.text);
        languages = test_format("%s %s ", languages, block.language);
    }
    TEST_CONTAINS(languages, " lua ");
    TEST_CONTAINS(languages, " rules ");
    TEST_CONTAINS(languages, " c ");
}

static test_result_t run_script(const char *world, const char *script)
{
    test_write(test_format("%s/tests/a.yaml", world), script);
    return TEST_LOKA("test", world);
}

Test(manual, the_examples_of_rules_and_of_a_test_run)
{
    const char *world = test_folder();
    TEST_LOKA_OK("new", world);
    test_write(test_format("%s/components/example.rules", world), first_block("docs/rules.md"));
    test_result_t result = run_script(
        world, test_format("%s"
                           "- create: {name: m, components: {example: {}}}\n"
                           "- set: [m, example.visits, 4]\n"
                           "- emit: [m, Position, {x: 0, y: 1, z: 0}]\n"
                           "- emit: [m, A, 2]\n"
                           "- emit: [m, B, 3]\n"
                           "- events: m\n"
                           "  is: [[NearOrigin], [Visits, 5], [Max, 2], [Sum, 5], [Max, 3]]\n",
                           first_block("docs/testing.md")));
    cr_assert(result.status == 0, "%s", result.err);
}

Test(manual, a_test_fails_at_the_step_that_goes_wrong)
{
    static const char *const cases[][2] = {
        { "{call: [clicks, add, 1], is: 2}", "got 1, not 2" },
        { "{call: [clicks, add, 1], is: null}", "got 1, not null" },
        { "{get: [cube, shape.size], is: [0.5, 0.5, 0.6]}", "got [0.5,0.5,0.5], not" },
        { "{call: [clicks, add, 1], fails: no}", "it should have failed" },
        { "{call: [clicks, ad, 1]}", "it failed: clicks has no method 'ad'" },
        { "{call: [clicks, ad, 1], fails: busy}", "it failed" },
        { "{call: clicks}", "`call` takes [NAME, METHOD" },
        { "{events: nobody, is: []}", "`events` takes the name of an entity" },
        { "{call: [clicks, add, 1], iss: 2}", "a step is one of" },
        { "wait", "a step is one of" },
    };
    const char *world = test_folder();
    test_write(test_format("%s/world.yaml", world),
               "entities: {clicks: {components: {counter: {}}},\n"
               "           cube: {components: {shape: {size: [0.5, 0.5, 0.5]}}}}");
    TEST_CONTAINS(TEST_LOKA("test", world).err, "there is no test");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        test_result_t result = run_script(world, test_format("- wait: 1\n- %s\n", cases[i][0]));
        cr_assert(eq(int, result.status, 1));
        TEST_CONTAINS(result.err, test_format("tests/a.yaml:2: %s", cases[i][1]));
    }
}

/* `process:` entries, on real nodes. */
#include "support/support.h"

#include <loka/client.h>

#include <signal.h>
#include <stdlib.h>

TestSuite(processes, .fini = test_cluster_down);

/* Each start adds its id to the file `pids`. */
static const char sleeper[] = "echo $$ >>pids; echo \"$LOKA_MODULE $LEVEL $1\"; exec sleep 600\n";

static const char *start_with(const char *process, int nodes)
{
    const char *world = test_folder();
    test_write(test_format("%s/run.sh", world), sleeper);
    /* With `methods` given, `loka up` does not wait for it to serve. */
    test_write(test_format("%s/world.yaml", world),
               test_format("entities: {job: {process: %s, components: {module: {methods: {}}}}}",
                           process));
    test_cluster_up(world, nodes);
    return world;
}

/* Of the process that was started `index`th; 0 when none has been. */
static int pid_at(const char *world, int index)
{
    char *text = (char *)test_read(test_format("%s/pids", world));
    long pid = 0;
    for (int i = 0; i <= index; i++)
        pid = strtol(text, &text, 10);
    return (int)pid;
}

static int parent_of(int pid)
{
    return (int)strtol(strrchr(test_read(test_format("/proc/%d/stat", pid)), ')') + 3, NULL, 10);
}

static bool logs_have(const char *part)
{
    return strstr(TEST_LOKA("logs", "job").out, part);
}

Test(processes, one_copy_runs_with_its_words_as_written_until_it_leaves_the_world)
{
    const char *world =
        start_with("{command: [sh, run.sh, '$HOME; *'], env: {LEVEL: 010}, host: lab-pc}", 3);
    TEST_WAIT_UNTIL(logs_have("\njob 010 $HOME; *\n"));
    cr_assert_str_eq(TEST_LOKA_OK("logs", "job", "--lines", "1"), "job 010 $HOME; *");

    const char *saved = test_format("%s/saved.yaml", test_folder());
    TEST_LOKA_OK("save", saved);
    TEST_CONTAINS(test_read(saved), "lab-pc");
    TEST_LOKA_OK("check", saved);

    test_write(test_format("%s/world.yaml", world), "{}");
    TEST_WAIT_UNTIL(logs_have("job was stopped"));
    cr_assert(not(test_is_running(pid_at(world, 0))));
    cr_assert(zero(int, pid_at(world, 1)));
}

Test(processes, it_starts_again_when_it_dies_and_elsewhere_when_its_node_does)
{
    const char *world = start_with("{command: [sh, run.sh]}", 2);
    TEST_WAIT_UNTIL(pid_at(world, 0));
    kill(pid_at(world, 0), SIGKILL);
    TEST_WAIT_UNTIL(pid_at(world, 1) && logs_have("ended with signal 9"));

    int node = parent_of(pid_at(world, 1));
    kill(node, SIGKILL);
    TEST_WAIT_UNTIL(pid_at(world, 2));
    cr_assert(not(test_is_running(pid_at(world, 1))));
    cr_assert(ne(int, parent_of(pid_at(world, 2)), node));
    cr_assert(logs_have("ended with signal 9"));

    TEST_LOKA_OK("down");
    cr_assert(not(test_is_running(pid_at(world, 2))));
    cr_assert(zero(int, pid_at(world, 3)));
}

Test(processes, a_node_with_the_very_label_takes_it_over)
{
    const char *world = start_with("{command: [sh, run.sh], host: lab-pc}", 1);
    TEST_WAIT_UNTIL(pid_at(world, 0));
    const char *words = test_format("/proc/%d/cmdline", parent_of(pid_at(world, 0)));
    const char *redis = test_output(TEST_WORDS("grep", "-zo", "unix://.*", words));
    test_process_t node = test_start(
        TEST_WORDS(test_program("loka-node"), "--host-label", "lab-pc", "--redis", redis), NULL);
    TEST_WAIT_UNTIL(pid_at(world, 1));
    cr_assert(eq(int, parent_of(pid_at(world, 1)), node.pid));
    TEST_WAIT_UNTIL(!test_is_running(pid_at(world, 0)));
    cr_assert(zero(int, test_stop(node, SIGTERM).status));
    TEST_WAIT_UNTIL(pid_at(world, 2));
}

Test(processes, a_failing_one_backs_off_and_its_output_is_bounded)
{
    start_with("{command: [sh, -c, 'seq 30000; exit 1']}", 1);
    TEST_WAIT_UNTIL(logs_have("ended with status 1, and starts again in 0.8 s") ||
                    logs_have("starts again in 5 s"));
    size_t size = strlen(TEST_LOKA_OK("logs", "job", "--lines", "1000000"));
    cr_assert(size > 60000 && size <= 65536, "%zu", size);
}

Test(processes, a_missing_program_is_named_and_calls_say_that_it_is_not_there)
{
    start_with("{command: [no-such-program]}", 1);
    TEST_WAIT_UNTIL(logs_have("cannot run no-such-program"));
    TEST_CONTAINS(TEST_LOKA("call", "job", "work").err, "program of the module job is not running");
}

Test(processes, a_builder_cannot_start_one)
{
    start_with("{command: [sh, run.sh]}", 1);
    loka_value_t grant = test_json(TEST_LOKA_OK("token", "builder", "--json"));
    loka_client_t *builder = loka_client_new(
        &(loka_client_options_t){
            .token = loka_value_get(grant, "token").text,
            .bridge = loka_value_get(grant, "bridge").text,
            .bridge_key = loka_value_get(grant, "bridge_key").text,
        },
        NULL);
    cr_assert(eq(int, LOKA_FORBIDDEN,
                 loka_client_ask(builder, "/naming", "define",
                                 test_json("[[[\"process\",\"x\",{\"command\":[\"true\"]}]]]"),
                                 NULL, NULL)));
    cr_assert(eq(int, LOKA_NOT_FOUND,
                 loka_client_ask(builder, "job", "loka.set",
                                 test_json("[\"module.command\",[\"true\"]]"), NULL, NULL)));
    loka_client_destroy(&builder);
}

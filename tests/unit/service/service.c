#include "support/support.h"

#include "service/secrets.h"
#include "service/service.h"

static void write_cluster_file(void)
{
    loka_cluster_file_t file = { (char *[]){ "tcp://127.0.0.1:1", NULL } };
    loka_keys_generate(&file.keys);
    const char *path = test_format("%s/cluster.json", test_folder());
    cr_assert(eq(int, loka_cluster_file_write(path, &file, NULL), LOKA_OK));
    setenv("LOKA_CLUSTER", path, true);
}

TestSuite(service, .init = write_cluster_file);

#define RUN(...) test_run(TEST_WORDS(ECHO_SERVICE, __VA_ARGS__), NULL)
#define START(...) test_start(TEST_WORDS(ECHO_SERVICE, __VA_ARGS__), NULL)

static loka_value_t printed(test_process_t process, const char *key)
{
    TEST_WAIT_UNTIL(strchr(test_read(process.out_path), '\n'));
    return loka_value_get(test_json(test_read(process.out_path)), key);
}

static const char *detail(test_process_t process, const char *key)
{
    return loka_value_text(loka_value_get(printed(process, "details"), key), "");
}

static void assert_ends(test_result_t result, int status, const char *message)
{
    cr_assert(eq(int, result.status, status), "%s", result.err);
    TEST_CONTAINS(result.err, message);
    cr_assert(eq(sz, strlen(result.out), 0));
}

Test(service, help_lists_every_flag_with_its_variable_and_default)
{
    const char *help = test_output(TEST_WORDS(ECHO_SERVICE, "--help"));
    TEST_CONTAINS(help, "--shoe-size N, or $LOKA_SHOE_SIZE\n      Prints this (default: 40)");
    TEST_CONTAINS(help, "--publish ENDPOINT");
    TEST_CONTAINS(test_output(TEST_WORDS(ECHO_SERVICE, "--version")), "echo " LOKA_VERSION);
}

Test(service, a_flag_wins_over_a_variable_and_that_over_the_default)
{
    cr_assert(eq(i64, printed(START(NULL), "size").integer, 40));
    setenv("LOKA_SHOE_SIZE", "41", true);
    cr_assert(eq(i64, printed(START(NULL), "size").integer, 41));
    cr_assert(eq(i64, printed(START("--shoe-size=42"), "size").integer, 42));
}

Test(service, wrong_usage_exits_with_2)
{
    assert_ends(RUN("--lisetn", "x"), LOKA_EXIT_USAGE, "did you mean 'listen'?");
    assert_ends(RUN("--slot"), LOKA_EXIT_USAGE, "--slot needs a value");
    assert_ends(RUN("stray"), LOKA_EXIT_USAGE, "unexpected argument 'stray'");
}

Test(service, a_bad_setting_is_refused_by_name)
{
    assert_ends(RUN("--shoe-size", "51"), LOKA_EXIT_REFUSED,
                "--shoe-size must be a whole number from 1 to 50");
    assert_ends(RUN("--cluster", "/missing.json"), LOKA_EXIT_REFUSED, "/missing.json");
    setenv("LOKA_LOG_FORMAT", "xml", true);
    assert_ends(RUN(NULL), LOKA_EXIT_REFUSED, "LOKA_LOG_FORMAT must be text or json, not 'xml'");
}

Test(service, a_taken_port_is_refused)
{
    const char *taken = detail(START(NULL), "calls");
    assert_ends(RUN("--listen", taken), LOKA_EXIT_REFUSED,
                test_format("%s: Address already in use", taken));
}

Test(service, it_leaves_cleanly_on_either_signal)
{
    for (int i = 0; i < 2; i++) {
        test_process_t process = START("--slot", "echo-1");
        cr_assert(eq(str, (char *)detail(process, "slot"), "echo-1"));
        cr_assert(eq(int, test_stop(process, i ? SIGINT : SIGTERM).status, 0));
    }
}

Test(service, a_wildcard_address_is_advertised_under_the_given_host)
{
    test_process_t process = START("--listen", "tcp://0.0.0.0:*", "--advertise", "lab-pc");
    TEST_CONTAINS(detail(process, "calls"), "tcp://lab-pc:");
    TEST_CONTAINS(detail(process, "stream"), "tcp://127.0.0.1:");
}

Test(service, a_log_line_stays_one_line_in_either_format)
{
    test_process_t text = START("--greeting", "a\n\"b\"");
    test_process_t json =
        START("--greeting", "a\n\"b\"", "--log-format=json", "--log-level=warning");
    printed(text, "size");
    printed(json, "size");
    TEST_CONTAINS(test_read(text.err_path), "warning echo: a \"b\"\n");
    loka_value_t line = test_json(test_read(json.err_path));
    cr_assert(loka_value_equal(loka_value_get(line, "message"), loka_text("a\n\"b\"")));
}

Test(service, a_killed_parent_leaves_no_orphan)
{
    test_process_t parent = START("--child", "exec sleep 100");
    int child = (int)printed(parent, "child").integer;
    cr_assert(test_is_running(child));
    test_stop(parent, SIGKILL);
    TEST_WAIT_UNTIL(!test_is_running(child));
}

Test(secrets, making_keys_leaves_the_signals_alone)
{
    signal(SIGTERM, SIG_IGN);
    loka_keys_t first, second;
    loka_keys_generate(&first);
    loka_keys_generate(&second);
    cr_assert(ne(str, first.secret_key, second.secret_key));
    cr_assert(signal(SIGTERM, SIG_DFL) == SIG_IGN);
}

Test(secrets, each_token_has_a_key_of_its_own)
{
    char tokens[2][LOKA_TOKEN_SIZE], keys[2][LOKA_KEY_TEXT_SIZE];
    for (int i = 0; i < 2; i++) {
        loka_token_generate(tokens[i]);
        loka_token_key(tokens[i], keys[i]);
    }
    loka_keys_t pair;
    loka_keys_from_token(tokens[0], &pair);
    cr_assert(eq(str, keys[0], pair.public_key));
    cr_assert(ne(str, keys[0], keys[1]));
}

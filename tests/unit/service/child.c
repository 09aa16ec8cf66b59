#include "support/support.h"

#include "service/child.h"

static uv_loop_t loop;
static loka_child_t *child;
static loka_child_exit_t endings[8];
static size_t ending_count, line_count;

static void open_loop(void)
{
    uv_loop_init(&loop);
}

static void close_loop(void)
{
    loka_child_destroy(&child);
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_assert(eq(int, uv_loop_close(&loop), 0));
}

TestSuite(child, .init = open_loop, .fini = close_loop);

#define RUN_UNTIL(condition) TEST_WAIT_UNTIL((uv_run(&loop, UV_RUN_NOWAIT), condition))

static void on_line(void *context, loka_child_t *from, const char *line)
{
    (void)context, (void)from, (void)line;
    line_count++;
}

static void on_ending(void *context, loka_child_t *from, loka_child_exit_t ending)
{
    (void)context, (void)from;
    endings[ending_count++] = ending;
}

static void start(const char *script, loka_child_options_t options)
{
    options.loop = &loop;
    options.arguments = TEST_WORDS("sh", "-c", script);
    options.on_line = on_line;
    options.on_exit = on_ending;
    child = loka_child_new(&options, NULL);
    cr_assert(child != NULL);
}

Test(child, one_that_keeps_dying_is_restarted_ever_later)
{
    start("kill -KILL $$", (loka_child_options_t){ 0 });
    RUN_UNTIL(ending_count == 3);
    cr_assert(eq(int, endings[2].signal, SIGKILL));
    cr_assert(endings[0].delay_s < endings[1].delay_s && endings[1].delay_s < endings[2].delay_s);
}

Test(child, one_that_refuses_to_start_is_left_with_its_last_words)
{
    start("echo first; printf 'no %s' \"$HOME\" >&2; exit 78",
          (loka_child_options_t){ .environment = TEST_WORDS("HOME=room") });
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_assert(eq(sz, ending_count, 1));
    cr_assert(not(endings[0].restarts));
    cr_assert(eq(str, (char *)loka_child_last_line(child), "no room"));
}

Test(child, one_that_ignores_the_request_to_stop_is_killed)
{
    start("trap '' TERM; echo ready; exec sleep 100", (loka_child_options_t){ 0 });
    RUN_UNTIL(line_count);
    loka_child_stop(child, 0.05);
    RUN_UNTIL(ending_count);
    cr_assert(eq(int, endings[0].signal, SIGKILL));
    cr_assert(not(endings[0].restarts));
}

Test(child, stopping_cancels_a_restart)
{
    start("exit 1", (loka_child_options_t){ 0 });
    RUN_UNTIL(ending_count);
    loka_child_stop(child, 10);
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_assert(endings[0].restarts);
    cr_assert(eq(sz, ending_count, 2));
    cr_assert(not(endings[1].restarts));
}

Test(child, its_log_keeps_the_latest_lines_within_the_bound)
{
    const char *log = test_format("%s/log", test_folder());
    start("seq 30000", (loka_child_options_t){ .log_path = log, .log_max = 10000 });
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_assert(eq(sz, line_count, 30000));
    TEST_CONTAINS(test_read(log), "\n30000\n");
    cr_assert(le(sz, strlen(test_read(log)), 10000));
    cr_assert(gt(sz, strlen(test_read(test_format("%s.1", log))), 9990));
}

Test(child, a_missing_program_is_named)
{
    loka_error_t error;
    child = loka_child_new(&(loka_child_options_t){ &loop, TEST_WORDS("no-such-program") }, &error);
    cr_assert(child == NULL);
    TEST_CONTAINS(error.message, "cannot run no-such-program");
}

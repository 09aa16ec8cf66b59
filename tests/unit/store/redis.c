#include "support/support.h"

#include "base/log.h"
#include "base/memory.h"
#include "store/redis.h"

/* Loaded beside Loka's own library, to give each kind of reply. */
static const char functions[] =
    "#!lua name=probe\n"
    "redis.register_function('loka_probe_echo', function(_, words) return words[1] end)\n"
    "redis.register_function('loka_probe_fail', function(_, words) error(words[1]) end)\n"
    "redis.register_function('loka_probe_number', function() return 1 end)\n"
    "redis.register_function('loka_probe_spin', function() while true do end end)\n";

typedef struct {
    const char *reply, *fault;
    size_t size;
} outcome_t;

static uv_loop_t loop;
static loka_redis_t *redis;
static LOKA_ARRAY(outcome_t) outcomes;
static const char *refusal;
static size_t warnings;

static void on_stored(void *context, loka_slice_t reply, const char *fault)
{
    (void)context;
    LOKA_PUSH(outcomes, (outcome_t){ test_format("%.*s", (int)reply.size, (const char *)reply.data),
                                     fault ? test_format("%s", fault) : NULL, reply.size });
}

static void on_refused(void *context, const char *reason)
{
    (void)context;
    refusal = test_format("%s", reason);
}

static void count_warnings(loka_log_level_t level, const char *line)
{
    (void)line;
    warnings += level == LOKA_LOG_WARNING;
}

static void open_loop(void)
{
    signal(SIGPIPE, SIG_IGN);
    uv_loop_init(&loop);
    loka_log_set_sink(count_warnings);
}

static void close_loop(void)
{
    loka_redis_destroy(&redis);
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_assert(eq(int, uv_loop_close(&loop), 0));
}

TestSuite(redis, .init = open_loop, .fini = close_loop);

#define RUN_UNTIL(condition) TEST_WAIT_UNTIL((uv_run(&loop, UV_RUN_ONCE), condition))
#define CLI(server, ...)                                                                           \
    TEST_WORDS("redis-cli", "-s", (server).url + strlen("unix://"), __VA_ARGS__)

static test_redis_t start_server(const char *const *settings)
{
    test_redis_t server = test_redis_start(settings);
    TEST_CONTAINS(test_output(CLI(server, "FUNCTION", "LOAD", functions)), "probe");
    return server;
}

static void connect_to(const char *url)
{
    loka_redis_destroy(&redis);
    refusal = NULL;
    redis = loka_redis_new(&(loka_redis_options_t){ &loop, url, on_stored, on_refused }, NULL);
    cr_assert(redis != NULL);
}

static void request(const char *function, loka_slice_t argument)
{
    const loka_store_t *store = loka_redis_store(redis);
    store->call(store->context, function, &argument, 1);
}

static outcome_t ask(const char *function, const char *argument)
{
    size_t index = outcomes.count;
    request(function, loka_slice_of(argument));
    RUN_UNTIL(outcomes.count > index);
    return outcomes.items[index];
}

static void wait_until_it_works(void)
{
    TEST_WAIT_UNTIL(refusal || !ask("probe_echo", "").fault);
    cr_assert(refusal == NULL, "%s", refusal);
}

Test(redis, replies_of_any_size_come_in_order)
{
    static const char zeros[3 << 20];
    test_redis_t server = start_server(NULL);
    connect_to(server.url);
    wait_until_it_works();
    outcomes.count = 0;
    request("probe_echo", (loka_slice_t){ zeros, sizeof zeros });
    for (int i = 1; i < 1000; i++)
        request("probe_echo", loka_slice_of(test_format("%d", i)));
    while (outcomes.count < 1000)
        uv_run(&loop, UV_RUN_ONCE);
    cr_assert(eq(sz, outcomes.items[0].size, sizeof zeros));
    for (int i = 1; i < 1000; i++)
        cr_assert(eq(long, strtol(outcomes.items[i].reply, NULL, 10), i));
    TEST_CONTAINS(test_output(CLI(server, "FUNCTION", "LIST")), "library_name\nloka\n");
}

Test(redis, an_error_in_a_function_is_a_fault_of_that_request_alone)
{
    connect_to(start_server(NULL).url);
    wait_until_it_works();
    TEST_CONTAINS(ask("probe_fail", "broken").fault, "broken");
    TEST_CONTAINS(ask("probe_number", "").fault, "no string");
    TEST_CONTAINS(ask("probe_echo", "fine").reply, "fine");
}

Test(redis, a_function_can_refuse_the_data)
{
    connect_to(start_server(NULL).url);
    wait_until_it_works();
    TEST_CONTAINS(ask("probe_fail", "REFUSED too new").fault, "too new");
    cr_assert(eq(str, (char *)refusal, "too new"));
}

Test(redis, a_setting_that_could_lose_data_is_refused_by_name_before_any_write)
{
    const char *const cases[][2] = { { "appendonly", "no" },
                                     { "appendfsync", "everysec" },
                                     { "no-appendfsync-on-rewrite", "yes" },
                                     { "maxmemory-policy", "allkeys-lru" } };
    for (size_t i = 0; i < LOKA_COUNT(cases); i++) {
        test_redis_t server =
            test_redis_start(TEST_WORDS(test_format("--%s", cases[i][0]), cases[i][1]));
        connect_to(server.url);
        RUN_UNTIL(refusal);
        TEST_CONTAINS(refusal, test_format("`%s %s`", cases[i][0], cases[i][1]));
        cr_assert(eq(sz, strlen(test_output(CLI(server, "FUNCTION", "LIST"))), 0));
    }
}

Test(redis, only_the_right_password_works_and_none_is_shown)
{
    const char *port = test_format("%d", test_free_port());
    setenv("REDISCLI_AUTH", "s3:cr@t", true);
    start_server(TEST_WORDS("--bind", "127.0.0.1", "--port", port, "--requirepass", "s3:cr@t"));
    connect_to(test_format("redis://:guess@127.0.0.1:%s", port));
    RUN_UNTIL(refusal);
    TEST_CONTAINS(refusal, "WRONGPASS");
    cr_assert(strstr(refusal, "guess") == NULL);
    connect_to(test_format("redis://:s3:cr@t@localhost:%s", port));
    wait_until_it_works();
}

Test(redis, an_outage_gives_faults_and_one_warning_and_then_all_resumes)
{
    test_redis_t server = start_server(NULL);
    connect_to(server.url);
    wait_until_it_works();
    warnings = 0;
    test_stop(server.process, SIGKILL);
    cr_assert(ask("probe_echo", "in flight").fault != NULL);
    cr_assert(ask("probe_echo", "held").fault != NULL);
    test_redis_restart(&server, NULL);
    wait_until_it_works();
    cr_assert(eq(sz, warnings, 1));
}

Test(redis, an_overdue_reply_is_a_fault_and_never_taken_for_the_next)
{
    test_redis_t server = start_server(NULL);
    connect_to(server.url);
    wait_until_it_works();
    kill(server.process.pid, SIGSTOP);
    TEST_CONTAINS(ask("probe_echo", "late").fault, "stopped answering");
    kill(server.process.pid, SIGCONT);
    wait_until_it_works();
    TEST_CONTAINS(ask("probe_echo", "next").reply, "next");
}

Test(redis, a_busy_redis_is_waited_for_and_not_refused)
{
    test_redis_t server = start_server(TEST_WORDS("--busy-reply-threshold", "10"));
    test_start(CLI(server, "FCALL", "loka_probe_spin", "0"), NULL);
    TEST_WAIT_UNTIL(strstr(test_run(CLI(server, "PING"), NULL).out, "BUSY"));
    connect_to(server.url);
    TEST_CONTAINS(ask("probe_echo", "").fault, "BUSY");
    test_output(CLI(server, "FUNCTION", "KILL"));
    wait_until_it_works();
}

Test(redis, a_malformed_url_is_an_error)
{
    const char *urls[] = { "",
                           "unix://",
                           "localhost:6379",
                           "redis://",
                           "redis://host:0",
                           "redis://host:port",
                           "redis://host/2",
                           "redis://user:word@host",
                           test_format("unix:///%200s", "") };
    for (size_t i = 0; i < LOKA_COUNT(urls); i++) {
        loka_error_t error;
        cr_assert(zero(ptr, loka_redis_new(&(loka_redis_options_t){ &loop, urls[i] }, &error)),
                  "%s", urls[i]);
        cr_assert(eq(int, error.status, LOKA_BAD_ARGUMENT));
    }
}

Test(redis, a_blocking_connection_reports_an_outage_and_recovers)
{
    test_redis_t server = start_server(NULL);
    loka_redis_blocking_t *blocking = loka_redis_blocking_new(server.url, TEST_PATIENCE_S, NULL);
    loka_slice_t word = loka_slice_of("word");
    loka_buffer_t reply = { 0 };
    cr_assert(eq(int, loka_redis_blocking_load_functions(blocking, NULL), LOKA_OK));
    test_stop(server.process, SIGKILL);
    loka_status_t status = loka_redis_blocking_call(blocking, "probe_echo", &word, 1, &reply, NULL);
    cr_assert(eq(int, status, LOKA_UNAVAILABLE));
    test_redis_restart(&server, NULL);
    status = loka_redis_blocking_call(blocking, "probe_echo", &word, 1, &reply, NULL);
    cr_assert(eq(int, status, LOKA_OK));
    cr_assert(loka_slice_equal(loka_buffer_slice(&reply), word));
    loka_buffer_free(&reply);
    loka_redis_blocking_destroy(&blocking);
}

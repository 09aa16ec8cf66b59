#include "support/internal.h"

#include "base/memory.h"

static const char *cluster_data;

static bool is_ready(const test_redis_t *redis)
{
    const char *log = test_read(redis->process.out_path);
    if (!test_is_running(redis->process.pid))
        cr_fatal("Redis did not start: %s%s", log, test_read(redis->process.err_path));
    return strcasestr(log, "ready to accept connections");
}

void test_redis_restart(test_redis_t *redis, const char *const *settings)
{
    const char *const *usual = TEST_WORDS("redis-server", "--dir", redis->folder, "--port", "0",
                                          "--unixsocket", redis->url + strlen("unix://"), "--save",
                                          "", "--appendonly", "yes", "--appendfsync", "always");
    LOKA_ARRAY(const char *) words = { 0 };
    for (; *usual; usual++)
        LOKA_PUSH(words, *usual);
    for (; settings && *settings; settings++)
        LOKA_PUSH(words, *settings);
    LOKA_PUSH(words, NULL);
    redis->process = test_start(words.items, NULL);
    free(words.items);
    TEST_WAIT_UNTIL(is_ready(redis));
}

test_redis_t test_redis_start(const char *const *settings)
{
    test_redis_t redis = { .folder = test_named_folder("redis") };
    redis.url = test_format("unix://%s/socket", redis.folder);
    test_redis_restart(&redis, settings);
    return redis;
}

const char *test_cluster_data(void)
{
    cluster_data = test_named_folder("data");
    setenv("LOKA_DATA", cluster_data, true);
    unsetenv("LOKA_CLUSTER");
    return cluster_data;
}

test_cluster_t test_cluster_up(const char *world, int nodes)
{
    test_cluster_t cluster = { cluster_data ? cluster_data : test_cluster_data() };
    TEST_LOKA_OK("up", "--nodes", test_format("%d", nodes), "--port", "0", "--detach", world);
    cluster.url = loka_value_text(loka_value_get(test_cluster_status(), "url"), NULL);
    cr_assert(cluster.url != NULL, "the status has no url");
    return cluster;
}

loka_value_t test_cluster_status(void)
{
    return test_json(TEST_LOKA_OK("status", "--json"));
}

void test_cluster_down(void)
{
    if (!cluster_data)
        return;
    test_run(TEST_WORDS("env", "-u", "LOKA_CLUSTER", test_format("LOKA_DATA=%s", cluster_data),
                        test_program("loka"), "down"),
             NULL);
    test_result_t reports = test_run(
        TEST_WORDS("grep", "-rIE", "-B", "40", "-e", LOKA_SANITIZER_PATTERN, cluster_data), NULL);
    if (*reports.out)
        cr_fatal("%s", reports.out);
}

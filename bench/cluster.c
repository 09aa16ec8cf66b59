#include "cluster.h"

#include "service/secrets.h"

static const double patience_s = 300;

static const char *cluster_path(void)
{
    return bench_format("%s/cluster.json", bench_folder());
}

int cluster_start_redis(void)
{
    int port = bench_free_port();
    bench_process_t *redis = bench_start(
        "redis", BENCH_WORDS("redis-server", "--bind", "127.0.0.1", "--port",
                             bench_format("%d", port), "--requirepass", bench_password(), "--save",
                             "", "--appendonly", "yes", "--appendfsync", "always"));
    bench_await(redis, "Ready to accept connections");
    return port;
}

loka_client_t *cluster_connect(void)
{
    loka_error_t error;
    loka_client_t *client = loka_client_new(
        &(loka_client_options_t){ .cluster = cluster_path(), .timeout_s = 60 }, &error);
    if (!client)
        bench_fail("%s", error.message);
    return client;
}

loka_value_t cluster_ask(loka_client_t *client, const char *name, const char *method,
                         loka_value_t arguments)
{
    loka_value_t result;
    loka_error_t error;
    if (loka_client_ask(client, name, method, arguments, &result, &error) != LOKA_OK)
        bench_fail("%s %s: %s", name, method, error.message);
    return result;
}

/* Whether every node has taken its share. Learns their ids on the way. */
static bool is_ready(cluster_t *cluster, size_t nodes)
{
    loka_value_t status = cluster_ask(cluster->client, "/naming", "status", loka_void());
    loka_value_t members = loka_value_get(status, "members");
    size_t serving = 0;
    LOKA_EACH (member, members)
        for (size_t i = 0; i < nodes; i++)
            if (loka_value_int(loka_value_get(*member, "pid"), 0) == bench_pid(cluster->nodes[i])) {
                cluster->node_ids[i] =
                    bench_format("%s", loka_value_text(loka_value_get(*member, "id"), ""));
                serving += loka_value_int(loka_value_get(*member, "virtual_servers"), 0) >=
                           1024 / (int64_t)nodes;
            }
    bool ready = serving == nodes && loka_value_is_true(loka_value_get(status, "ready"));
    loka_value_free(&status);
    return ready;
}

cluster_t cluster_start(size_t nodes)
{
    const char *redis =
        bench_format("redis://:%s@127.0.0.1:%d", bench_password(), cluster_start_redis());
    const char *naming = bench_format("tcp://127.0.0.1:%d", bench_free_port());
    loka_cluster_file_t file = { (char *[]){ (char *)naming, NULL } };
    loka_keys_generate(&file.keys);
    loka_error_t error;
    if (loka_cluster_file_write(cluster_path(), &file, &error) != LOKA_OK)
        bench_fail("%s", error.message);

    cluster_t cluster = { cluster_connect() };
    const char *naming_program = LOKA_BUILD_FOLDER "/bin/loka-naming";
    const char *node_program = LOKA_BUILD_FOLDER "/bin/loka-node";
    bench_await(
        bench_start("naming", BENCH_WORDS(naming_program, "--cluster", cluster_path(), "--redis",
                                          redis, "--slot", "naming-1", "--listen", naming)),
        "takes calls on");
    for (size_t i = 0; i < nodes; i++) {
        const char *slot = bench_format("node-%zu", i + 1);
        cluster.nodes[i] = bench_start(slot, BENCH_WORDS(node_program, "--cluster", cluster_path(),
                                                         "--redis", redis, "--slot", slot));
    }
    for (double until_s = bench_now_s() + patience_s; !is_ready(&cluster, nodes);
         bench_pause(0.005))
        if (bench_now_s() > until_s)
            bench_fail("the cluster did not get ready");
    return cluster;
}

#include "rig/cluster.h"

#include "bus/cluster_file.h"
#include "service/secrets.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

struct cluster cluster;

static const char *data;
static test_redis_t redis;
static char password[LOKA_TOKEN_SIZE];

static const char *endpoint_of(const service_t *service, const char *use, const char *port)
{
    return service->address ? test_format("tcp://%s:%s", service->address, port)
                            : test_format("ipc://%s/%s.%s", data, service->slot, use);
}

static void launch_redis(service_t *service)
{
    const char *const *settings = service->address
                                      ? TEST_WORDS("--bind", test_format("%s", service->address),
                                                   "--port", "6379", "--requirepass", password)
                                      : NULL;
    if (redis.folder)
        test_redis_restart(&redis, settings);
    else
        redis = test_redis_start(settings);
    service->process = redis.process;
}

static void launch_member(service_t *service)
{
    bool is_node = !strcmp(service->program, "loka-node");
    const char *url = cluster.redis.address
                          ? test_format("redis://:%s@%s", password, cluster.redis.address)
                          : redis.url;
    service->process =
        test_start(TEST_WORDS(test_program(service->program), "--slot", service->slot, "--redis",
                              url, "--listen", endpoint_of(service, "calls", "7401"),
                              is_node ? "--publish" : NULL, endpoint_of(service, "stream", "7402")),
                   NULL);
}

/* A child starts in the network of the thread that forks it. */
void service_launch(service_t *service)
{
    int home = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    cr_assert(service->address == NULL || setns(service->network, CLONE_NEWNET) == 0);
    (service == &cluster.redis ? launch_redis : launch_member)(service);
    cr_assert(service->address == NULL || setns(home, CLONE_NEWNET) == 0);
    close(home);
}

void service_signal(const service_t *service, int signal)
{
    cr_assert(service->process.pid > 0 && kill(service->process.pid, signal) == 0);
}

test_result_t service_reap(service_t *service, int signal)
{
    test_process_t process = service->process;
    service->process.pid = 0;
    test_result_t result = test_stop(process, signal);
    if (getenv("LOKA_TEST_LOGS"))
        fputs(result.err, stderr);
    return result;
}

static loka_value_t members_of(loka_value_t status)
{
    return loka_value_get(status, "members");
}

/* An instance that has just died may take a question with it. */
static loka_value_t read_status(void)
{
    return insist("/naming", "status", "[]");
}

loka_value_t service_status(const service_t *service)
{
    loka_value_t members = members_of(read_status());
    LOKA_EACH (member, members)
        if (loka_value_get(*member, "pid").integer == service->process.pid)
            return *member;
    return loka_void();
}

const char *service_id(const service_t *service)
{
    loka_value_t member;
    TEST_WAIT_UNTIL((member = service_status(service)).type == LOKA_MAP);
    return loka_value_get(member, "id").text;
}

service_t *node_of(const char *entity)
{
    loka_value_t id = loka_text(where(entity));
    for (service_t *node = cluster.nodes; node < cluster.nodes + NODES_MAX; node++)
        if (loka_value_equal(loka_value_get(service_status(node), "id"), id))
            return node;
    cr_fatal("%s is on %s, which is no member", entity, id.text);
    abort();
}

static bool is_node(loka_value_t member)
{
    return loka_value_equal(loka_value_get(member, "kind"), loka_text("node"));
}

static bool is_shared_by(int nodes)
{
    loka_value_t status = read_status(), members = members_of(status);
    LOKA_EACH (member, members) {
        if (is_node(*member) && !test_is_running((int)loka_value_get(*member, "pid").integer))
            return false;
        nodes -= is_node(*member);
    }
    return !nodes && loka_value_is_true(loka_value_get(status, "ready"));
}

void cluster_await(int nodes)
{
    TEST_WAIT_UNTIL(is_shared_by(nodes));
}

int64_t cluster_total(const char *figure)
{
    int64_t total = 0;
    loka_value_t members = members_of(read_status());
    LOKA_EACH (member, members)
        total += is_node(*member) ? loka_value_int(loka_value_get(*member, figure), 0) : 0;
    return total;
}

static void name_all(service_t *services, int count, const char *kind)
{
    for (int i = 0; i < count; i++) {
        services[i].program = test_format("loka-%s", kind);
        services[i].slot = test_format("%s-%c", kind, 'a' + i);
    }
}

void cluster_start(int naming, int nodes)
{
    data = test_cluster_data();
    cluster.redis.slot = "redis";
    name_all(cluster.naming, NAMING_MAX, "naming");
    name_all(cluster.nodes, NODES_MAX, "node");
    loka_token_generate(password);

    const char *seeds[NAMING_MAX + 1] = { 0 };
    for (int i = 0; i < naming; i++)
        seeds[i] = endpoint_of(&cluster.naming[i], "calls", "7401");
    loka_cluster_file_t file = { (char **)seeds };
    loka_keys_generate(&file.keys);
    cr_assert(loka_cluster_file_write(test_format("%s/cluster.json", data), &file, NULL) ==
              LOKA_OK);

    service_launch(&cluster.redis);
    for (int i = 0; i < naming; i++)
        service_launch(&cluster.naming[i]);
    for (int i = 0; i < nodes; i++)
        service_launch(&cluster.nodes[i]);
    if (nodes)
        cluster_await(nodes);
}

/* Politely at first, since only a process that exits looks for leaks. */
static void end_all(service_t *services, int count)
{
    for (int i = 0; i < count; i++) {
        if (services[i].process.pid) {
            kill(services[i].process.pid, SIGCONT);
            kill(services[i].process.pid, SIGTERM);
        }
    }
    double give_up_s = test_now_s() + 5;
    for (service_t *service = services; service < services + count; service++) {
        while (test_is_running(service->process.pid) && test_now_s() < give_up_s)
            usleep(10000);
        if (service->process.pid)
            service_reap(service, SIGKILL);
    }
}

void cluster_end(void)
{
    client_close();
    end_all(cluster.nodes, NODES_MAX);
    end_all(cluster.naming, NAMING_MAX);
    end_all(&cluster.redis, 1);
    test_cluster_down();
}

const char *redis_socket(void)
{
    if (redis.url)
        return redis.url + strlen("unix://");
    return loka_value_get(loka_value_get(test_cluster_status(), "redis"), "socket").text;
}

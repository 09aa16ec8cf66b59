#include "network.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

/* A range that is reserved for examples, in namespaces that lead nowhere else. */
const char network_client[] = "192.0.2.1", network_everyone[] = "192.0.2.0/24";

static int hub, host_count;

static int enter_new_network(void)
{
    cr_assert(unshare(CLONE_NEWNET) == 0);
    return open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
}

static void run_in(int network, const char *const *words, const char *script)
{
    cr_assert(setns(network, CLONE_NEWNET) == 0);
    test_result_t result = test_run(words, script);
    cr_assert(setns(hub, CLONE_NEWNET) == 0);
    cr_assert(result.status == 0, "%s: %s", words[0], result.err);
}

static void run_ip(int network, const char *script)
{
    run_in(network, TEST_WORDS("ip", "-batch", "-"), script);
}

static void run_nft(int network, const char *script)
{
    run_in(network, TEST_WORDS("nft", "-f", "-"), script);
}

static void add_host(service_t *service)
{
    int number = 10 + host_count++;
    service->address = test_format("192.0.2.%d", number);
    service->network = enter_new_network();
    run_ip(hub, test_format("link add name port%d up master switch type veth "
                            "peer name cable netns /proc/%d/fd/%d\n",
                            number, getpid(), service->network));
    run_ip(service->network, test_format("address add %s/24 dev cable\n"
                                         "link set dev cable up\n"
                                         "link set dev lo up\n",
                                         service->address));
}

void network_build(int naming, int nodes)
{
    /* Debian keeps these two where only root looks. */
    setenv("PATH", test_format("%s:/usr/sbin", getenv("PATH")), true);
    hub = enter_new_network();
    run_ip(hub, test_format("link add name switch up type bridge\n"
                            "address add %s/24 dev switch\n"
                            "link set dev lo up\n",
                            network_client));
    add_host(&cluster.redis);
    for (int i = 0; i < naming; i++)
        add_host(&cluster.naming[i]);
    for (int i = 0; i < nodes; i++)
        add_host(&cluster.nodes[i]);
}

void network_cut(const service_t *service, const char *address)
{
    run_nft(
        service->network,
        test_format("flush ruleset\n"
                    "table ip cut {\n"
                    "  chain arriving { type filter hook input priority 0; ip saddr %1$s drop; }\n"
                    "  chain leaving { type filter hook output priority 0; ip daddr %1$s drop; }\n"
                    "}\n",
                    address));
}

void network_mend(const service_t *service)
{
    run_nft(service->network, "flush ruleset\n");
}

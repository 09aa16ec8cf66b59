#include "work.h"

#include "service/settings.h"

#include <signal.h>

bench_settings_t bench_settings;

static void bench_calls(void)
{
    bench_contender_t contenders[] = {
        { "Loka", measure_loka, TRANSIENT },
        { "NATS, 2 KiB buffers", measure_nats, 2 << 10 },
        { "NATS, 4 KiB buffers", measure_nats, 4 << 10 },
        { "NATS, default buffers", measure_nats, 32 << 10 },
        { "Erlang, raw messages", measure_erlang, ERLANG_RAW },
        { "Erlang, gen_server", measure_erlang, ERLANG_GEN_SERVER },
    };
    bench_compete(contenders, LOKA_COUNT(contenders));
    bench_report_rates("calls", contenders, LOKA_COUNT(contenders));
}

static void bench_stored(void)
{
    /* Which split is fastest depends on the disk. */
    bench_contender_t contenders[] = {
        { "Loka", measure_loka, STORED },
        { "Redis HINCRBY, 2 pipelines", measure_redis, 2 },
        { "Redis HINCRBY, 4 pipelines", measure_redis, 4 },
        { "Redis HINCRBY, 10 pipelines", measure_redis, 10 },
    };
    bench_compete(contenders, LOKA_COUNT(contenders));
    bench_report_rates("stored", contenders, LOKA_COUNT(contenders));
}

static void bench_lua(void)
{
    bench_contender_t contenders[] = {
        { "Loka, in Lua", measure_lua },
        { "Erlang, gen_server", measure_erlang_locally, ERLANG_GEN_SERVER },
    };
    bench_compete(contenders, LOKA_COUNT(contenders));
    bench_report_rates("lua", contenders, LOKA_COUNT(contenders));
}

static const struct {
    const char *name, *summary;
    void (*run)(void);
} benchmarks[] = {
    { "calls", "Calls by name to transient entities, beside NATS and Erlang", bench_calls },
    { "stored", "Calls to stored entities, beside Redis HINCRBY", bench_stored },
    { "events", "Events through chains of rules across two nodes, beside calls", bench_events },
    { "lua", "Calls between Lua entities on one node, beside Erlang", bench_lua },
    { "migration", "The pause that a caller sees when its entity moves", bench_migration },
    { "failover", "The time to serve again after a node is killed", bench_failover },
    { "restart", "The time to serve again after every process is killed", bench_restart },
};

static void print_help(const loka_program_t *program)
{
    loka_settings_print_help(program, stdout);
    puts("\nNAME is one of:");
    for (size_t i = 0; i < LOKA_COUNT(benchmarks); i++)
        printf("  %-10s %s\n", benchmarks[i].name, benchmarks[i].summary);
}

/* Runs the one that is named, or all for NULL. */
static int run(const char *name)
{
    signal(SIGPIPE, SIG_IGN);
    /* Debian keeps nats-server where only root looks. */
    const char *path = getenv("PATH");
    setenv("PATH", bench_format("%s:/usr/sbin", path ? path : "/usr/bin"), true);

    bool found = false;
    for (size_t i = 0; i < LOKA_COUNT(benchmarks); i++)
        if (!name || !strcmp(name, benchmarks[i].name)) {
            benchmarks[i].run();
            found = true;
        }
    if (!found)
        fprintf(stderr, "bench: there is no benchmark '%s' (see --help)\n", name);
    return found ? 0 : 2;
}

int main(int argc, char **argv)
{
    const loka_setting_t settings[] = {
        { "rounds", "N", "How often each contender is measured", "5",
          .number = &bench_settings.rounds, .least = 1, .most = 1000 },
        { "seconds", "S", "The length of a round of `calls`, `stored` or `lua`", "3",
          .number = &bench_settings.seconds, .least = 1, .most = 200 },
        { "entities", "N", "The smaller world of `restart`; the other has ten times as many",
          "100000", .number = &bench_settings.entities, .least = 1000, .most = 1000000 },
    };
    const loka_program_t program = {
        "./dev bench [NAME]",
        "Runs every benchmark, or that one, and writes build/bench/NAME.json.", settings,
        LOKA_COUNT(settings)
    };
    bool is_named = argc > 1 && argv[1][0] != '-';
    loka_error_t error;
    switch (loka_settings_read(&program, argc - is_named, argv + is_named, &error)) {
    case LOKA_SETTINGS_READ:
        return run(is_named ? argv[1] : NULL);
    case LOKA_SETTINGS_WANT_HELP:
        print_help(&program);
        return 0;
    case LOKA_SETTINGS_WANT_VERSION:
        puts(LOKA_VERSION);
        return 0;
    default:
        fprintf(stderr, "bench: %s (see --help)\n", error.message);
        return 2;
    }
}

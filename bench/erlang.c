/* Erlang: one or two nodes that run peers/counters_peer.erl. */
#include "work.h"

/* Two to three times as fast as the default sockets. */
static const char socket_options[] =
    "[{delay_send,true},{sndbuf,262144},{recbuf,262144},{buffer,262144}]";

/* Both nodes are told the counters' port, so neither needs epmd. */
static bench_process_t *start_node(const char *name, int port, bool listens, const char *expression)
{
    const char *compile = "{ok, Module, Code} = compile:file(\"" LOKA_PEERS_FOLDER
                          "/counters_peer.erl\", [binary, report]),"
                          "code:load_binary(Module, \"\", Code)";
    /* clang-format off */
    return bench_start(name, BENCH_WORDS(
        "erl", "-noinput", "+S", "1", "+zdbbl", "32768",
        "-name", bench_format("%s@127.0.0.1", name), "-setcookie", bench_password(),
        "-start_epmd", "false", "-erl_epmd_port", bench_format("%d", port),
        "-dist_listen", listens ? "true" : "false",
        "-kernel", "inet_dist_use_interface", "{127,0,0,1}",
        "-kernel", "inet_dist_listen_options", socket_options,
        "-kernel", "inet_dist_connect_options", socket_options,
        "-eval", compile, "-eval", expression));
    /* clang-format on */
}

static const char *serve(long style)
{
    return bench_format("counters_peer:serve(%s, %d)", style == ERLANG_RAW ? "raw" : "gen_server",
                        COUNTERS);
}

static const char *drive(long style)
{
    return bench_format("counters_peer:drive(%s, 'counters@127.0.0.1', %d, %d, %d, %ld)",
                        style == ERLANG_RAW ? "raw" : "gen_server", COUNTERS, IN_FLIGHT, WARM_UP_MS,
                        bench_settings.seconds * 1000);
}

static bench_sample_t follow(bench_process_t *callers)
{
    bench_await(callers, "started");
    bench_stopwatch_t stopwatch = bench_stopwatch();
    bench_sample_t sample =
        bench_rate(stopwatch, strtoull(bench_await(callers, "answered "), NULL, 10));
    bench_await(callers, "checked");
    return sample;
}

bench_sample_t measure_erlang(long style)
{
    int port = bench_free_port();
    bench_await(start_node("counters", port, true, serve(style)), "ready");
    return follow(start_node("callers", port, false, drive(style)));
}

bench_sample_t measure_erlang_locally(long style)
{
    return follow(start_node("counters", bench_free_port(), false,
                             bench_format("%s, %s", serve(style), drive(style))));
}

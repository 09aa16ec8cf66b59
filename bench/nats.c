/* NATS request and reply: this process, nats-server, and peers/nats_counters.c. */
#include "peers/nats_connect.h"
#include "work.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <unistd.h>

static const char inbox[] = "r";

typedef struct {
    natsConnection *connection;
    natsMsg *requests[COUNTERS];
    atomic_uint_fast64_t sent, answered;
    atomic_bool stopping;
} load_t;

static void require(natsStatus status)
{
    if (status != NATS_OK)
        bench_fail("NATS: %s", natsStatus_GetText(status));
}

/* Of the client's ways to send a request, only this one buffers it. */
static void add_to_next(load_t *load)
{
    require(natsConnection_PublishMsg(load->connection, load->requests[load->sent++ % COUNTERS]));
}

static void on_reply(natsConnection *connection, natsSubscription *subscription, natsMsg *reply,
                     void *context)
{
    (void)connection, (void)subscription;
    load_t *load = context;
    natsMsg_Destroy(reply);
    if (!load->stopping)
        add_to_next(load);
    load->answered++;
}

static uint64_t keep_busy(load_t *load, double seconds)
{
    uint64_t before = load->answered;
    load->stopping = false;
    for (int i = 0; i < IN_FLIGHT; i++)
        add_to_next(load);
    bench_pause(seconds);
    load->stopping = true;
    for (double until_s = bench_now_s() + 10; load->answered != load->sent; bench_pause(0.001))
        if (bench_now_s() > until_s)
            bench_fail("NATS lost requests");
    return load->answered - before;
}

static void check_total(load_t *load)
{
    natsMsg *reply;
    uint64_t total;
    require(natsConnection_Request(&reply, load->connection, "c.total", NULL, 0, 10000));
    memcpy(&total, natsMsg_GetData(reply), sizeof total);
    natsMsg_Destroy(reply);
    if (total != load->answered)
        bench_fail("NATS's counters add up to %" PRIu64 ", not %" PRIu64, total,
                   (uint64_t)load->answered);
}

/* Returns the server's URL. */
static const char *start_counters(long buffer_bytes)
{
    const char *port = bench_format("%d", bench_free_port());
    const char *url = bench_format("nats://127.0.0.1:%s", port);
    /* The server is faster when it leaves a core to each client. */
    const char *threads = bench_format("GOMAXPROCS=%ld", MAX(sysconf(_SC_NPROCESSORS_ONLN) - 2, 1));
    bench_process_t *server = bench_start(
        "nats-server", BENCH_WORDS("env", threads, "nats-server", "-a", "127.0.0.1", "-p", port));
    bench_await(server, "Server is ready");
    const char *program = LOKA_BUILD_FOLDER "/bench/nats-counters";
    bench_process_t *counters =
        bench_start("nats-counters", BENCH_WORDS(program, url, bench_format("%d", COUNTERS),
                                                 bench_format("%ld", buffer_bytes)));
    bench_await(counters, "ready");
    return url;
}

/* The client sends when its buffer is full, or else after a millisecond. Its default buffer holds
 * the whole window, so a smaller one is faster. */
bench_sample_t measure_nats(long buffer_bytes)
{
    const char *url = start_counters(buffer_bytes);

    load_t *load = LOKA_NEW(load_t);
    natsSubscription *replies;
    const int64_t one = 1;
    require(nats_connect(&load->connection, url, (int)buffer_bytes));
    require(natsConnection_Subscribe(&replies, load->connection, inbox, on_reply, load));
    for (int i = 0; i < COUNTERS; i++)
        require(natsMsg_Create(&load->requests[i], bench_format("c.%d", i), inbox,
                               (const char *)&one, sizeof one));
    keep_busy(load, WARM_UP_MS * 1e-3);

    bench_stopwatch_t stopwatch = bench_stopwatch();
    bench_sample_t sample = bench_rate(stopwatch, keep_busy(load, (double)bench_settings.seconds));

    check_total(load);
    natsSubscription_Destroy(replies);
    natsConnection_Destroy(load->connection);
    for (int i = 0; i < COUNTERS; i++)
        natsMsg_Destroy(load->requests[i]);
    free(load);
    return sample;
}

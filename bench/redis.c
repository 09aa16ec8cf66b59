/* Redis's own HINCRBY, synced like Loka's journal, with the window split among pipelines. */
#include "cluster.h"
#include "work.h"

#include <hiredis.h>
#include <inttypes.h>

typedef struct {
    redisContext *connections[IN_FLIGHT];
    long count;
    const char *commands[COUNTERS]; /* As they go on the wire. */
    uint64_t sent;
} load_t;

static redisReply *require(redisContext *connection, redisReply *reply)
{
    if (!reply || reply->type == REDIS_REPLY_ERROR)
        bench_fail("Redis: %s", reply ? reply->str : connection->errstr);
    return reply;
}

static void send_pipeline(load_t *load, redisContext *connection)
{
    for (long i = 0; i < IN_FLIGHT / load->count; i++) {
        const char *command = load->commands[load->sent++ % COUNTERS];
        redisAppendFormattedCommand(connection, command, strlen(command));
    }
    for (int done = 0; !done;)
        if (redisBufferWrite(connection, &done) != REDIS_OK)
            require(connection, NULL);
}

static void read_pipeline(const load_t *load, redisContext *connection)
{
    for (long i = 0; i < IN_FLIGHT / load->count; i++) {
        void *reply = NULL;
        redisGetReply(connection, &reply);
        freeReplyObject(require(connection, reply));
    }
}

static uint64_t keep_busy(load_t *load, double seconds)
{
    uint64_t before = load->sent;
    double until_s = bench_now_s() + seconds;
    for (long i = 0; i < load->count; i++)
        send_pipeline(load, load->connections[i]);
    for (bool more = true; more;) {
        more = bench_now_s() < until_s;
        for (long i = 0; i < load->count; i++) {
            read_pipeline(load, load->connections[i]);
            if (more)
                send_pipeline(load, load->connections[i]);
        }
    }
    return load->sent - before;
}

static void check_total(load_t *load)
{
    redisContext *connection = load->connections[0];
    redisReply *values = require(connection, redisCommand(connection, "HVALS c"));
    uint64_t total = 0;
    for (size_t i = 0; i < values->elements; i++)
        total += strtoull(values->element[i]->str, NULL, 10);
    freeReplyObject(values);
    if (total != load->sent)
        bench_fail("Redis's counters add up to %" PRIu64 ", not %" PRIu64, total, load->sent);
}

bench_sample_t measure_redis(long connections)
{
    int port = cluster_start_redis();
    load_t *load = LOKA_NEW(load_t);
    load->count = connections;
    for (long i = 0; i < connections; i++) {
        redisContext *connection = load->connections[i] = redisConnect("127.0.0.1", port);
        freeReplyObject(require(connection, redisCommand(connection, "AUTH %s", bench_password())));
    }
    for (int i = 0; i < COUNTERS; i++) {
        char *command;
        redisFormatCommand(&command, "HINCRBY c %d 1", i);
        load->commands[i] = bench_format("%s", command);
        redisFreeCommand(command);
    }
    keep_busy(load, WARM_UP_MS * 1e-3);

    bench_stopwatch_t stopwatch = bench_stopwatch();
    bench_sample_t sample = bench_rate(stopwatch, keep_busy(load, (double)bench_settings.seconds));

    check_total(load);
    for (long i = 0; i < connections; i++)
        redisFree(load->connections[i]);
    free(load);
    return sample;
}

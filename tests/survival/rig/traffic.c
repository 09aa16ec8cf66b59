#include "rig/traffic.h"

#include "rig/history.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { STREAMS_MAX = 16, BURST = 4, WINDOW = 256, PACE_US = 5000 };

typedef LOKA_ARRAY(call_t) calls_t;

typedef struct {
    const char *tally, *sender; /* No sender: the calls are the thread's. */
    calls_t calls;
    size_t in_flight;
    atomic_size_t made, last_answered;
} stream_t;

typedef struct {
    stream_t *stream;
    size_t number;
} receipt_t;

static struct {
    stream_t items[STREAMS_MAX];
    size_t count;
} streams;
static loka_client_t *caller;
static pthread_t thread;
static atomic_bool is_stopping;

static void on_reply(void *context, loka_value_t result, const loka_error_t *error)
{
    receipt_t *receipt = context;
    call_t *call = &receipt->stream->calls.items[receipt->number];
    *call = (call_t){ call->outcomes + 1, error ? error->status : LOKA_OK, result.integer };
    receipt->stream->in_flight--;
    if (!error)
        receipt->stream->last_answered = receipt->number;
    free(receipt);
}

static void send_burst(stream_t *stream)
{
    for (int i = 0; i < BURST && stream->in_flight < WINDOW; i++) {
        receipt_t receipt = { stream, stream->made++ };
        LOKA_PUSH(stream->calls, (call_t){ 0 });
        stream->in_flight++;
        loka_client_call(caller, stream->tally, "note",
                         LOKA_LIST_OF(loka_int((int64_t)receipt.number)), on_reply,
                         loka_heap_copy(&receipt, sizeof receipt));
    }
}

static void *keep_calling(void *unused)
{
    while (!is_stopping) {
        LOKA_EACH (stream, streams)
            if (!stream->sender)
                send_burst(stream);
        loka_client_poll(caller, 0);
        usleep(PACE_US);
    }
    loka_client_finish(caller);
    loka_client_destroy(&caller);
    return unused;
}

void traffic_start(int from_client, int from_entities, double timeout_s)
{
    for (int i = 0; i < from_client + from_entities; i++) {
        stream_t *stream = &streams.items[streams.count++];
        stream->tally = test_format("tally-%d", i);
        create(stream->tally, "\"components\": {\"tally\": {}}");
        if (i < from_client)
            continue;
        stream->sender = test_format("sender-%d", i);
        create(stream->sender,
               test_format("\"components\": {\"sender\": {\"to\": \"%s\", \"timeout_s\": %g}}",
                           stream->tally, timeout_s));
    }
    caller = loka_client_new(&(loka_client_options_t){ .timeout_s = timeout_s }, NULL);
    cr_assert(caller && pthread_create(&thread, NULL, keep_calling, NULL) == 0);
    traffic_await_answers();
}

static int64_t last_answered_of(const char *sender)
{
    loka_value_t runs = get(sender, "sender.runs");
    for (size_t end = runs.count; end >= 3; end -= 3)
        if (runs.items[end - 3].integer == LOKA_OK)
            return runs.items[end - 1].integer;
    return 0;
}

void traffic_await_answers(void)
{
    int64_t made[STREAMS_MAX] = { 0 };
    for (size_t i = 0; i < streams.count; i++) {
        const stream_t *stream = &streams.items[i];
        made[i] =
            stream->sender ? get(stream->sender, "sender.sent").integer : (int64_t)stream->made;
    }
    for (size_t i = 0; i < streams.count; i++) {
        const stream_t *stream = &streams.items[i];
        TEST_WAIT_UNTIL(made[i] < (stream->sender ? last_answered_of(stream->sender)
                                                  : (int64_t)stream->last_answered));
    }
}

static void collect_from_sender(stream_t *stream)
{
    int64_t sent = get(stream->sender, "sender.sent").integer;
    TEST_WAIT_UNTIL(get(stream->sender, "sender.ended").integer >= sent);
    while (stream->calls.count < (size_t)sent)
        LOKA_PUSH(stream->calls, (call_t){ 0 });
    loka_value_t runs = get(stream->sender, "sender.runs");
    for (const loka_value_t *run = runs.items; runs.count; runs.count -= 3, run += 3) {
        cr_assert(run[2].integer < sent, "%s heard of a call that it never made", stream->sender);
        for (int64_t number = run[1].integer; number <= run[2].integer; number++) {
            stream->calls.items[number].outcomes++;
            stream->calls.items[number].status = (loka_status_t)run[0].integer;
        }
    }
}

traffic_totals_t traffic_check(void)
{
    is_stopping = true;
    LOKA_EACH (stream, streams)
        if (stream->sender)
            TEST_WAIT_UNTIL(try_to(stream->sender, "stop", "[]") == LOKA_OK);
    pthread_join(thread, NULL);

    traffic_totals_t totals = { 0 };
    LOKA_EACH (stream, streams) {
        if (stream->sender)
            collect_from_sender(stream);
        const char *fault = history_fault(stream->calls.items, stream->calls.count,
                                          get(stream->tally, "tally.runs"));
        cr_expect(fault == NULL, "from %s to %s, %s", stream->sender ? stream->sender : "libloka",
                  stream->tally, fault);
        LOKA_EACH (call, stream->calls) {
            totals.answered += call->status == LOKA_OK;
            totals.unknown += call->status == LOKA_UNKNOWN;
            totals.not_run += call->status != LOKA_OK && call->status != LOKA_UNKNOWN;
        }
    }
    return totals;
}

void traffic_check_unbroken(void)
{
    traffic_await_answers();
    traffic_totals_t totals = traffic_check();
    cr_assert(totals.unknown + totals.not_run == 0,
              "%zu calls ended as unknown, and %zu did not run", totals.unknown, totals.not_run);
}

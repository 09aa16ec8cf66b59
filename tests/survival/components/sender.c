/* Streams numbered calls to a tally, and keeps how each ended, as runs with one status. */
#include <loka/component.h>

enum { BURST = 4, WINDOW = 128 };

typedef struct {
    const char *to;
    double timeout_s;
    int64_t sent, ended, answered;
    loka_value_t runs; /* Status, first, last, status... */
} sender_t;

static loka_status_t sender_start(loka_turn_t *turn)
{
    return loka_timer_repeat(turn, "send", 0.02);
}

static loka_status_t sender_stop(loka_turn_t *turn)
{
    return loka_timer_stop(turn, "send");
}

static loka_status_t sender_send(loka_turn_t *turn)
{
    sender_t *sender = loka_self(turn);
    for (int i = 0; i < BURST && sender->sent - sender->ended < WINDOW; i++) {
        loka_value_t number = loka_int(sender->sent++);
        loka_call(turn, &(loka_call_t){ sender->to, "note", LOKA_LIST_OF(number), "hear", number,
                                        .timeout_s = sender->timeout_s });
    }
    return LOKA_OK;
}

static loka_status_t sender_hear(loka_turn_t *turn)
{
    sender_t *sender = loka_self(turn);
    loka_status_t status = loka_failure(turn) ? loka_failure(turn)->status : LOKA_OK;
    loka_value_t number = loka_argument(turn, 1);
    size_t count = sender->runs.count;
    loka_value_t *runs = loka_allocate(turn, (count + 3) * sizeof *runs);
    for (size_t i = 0; i < count; i++)
        runs[i] = sender->runs.items[i];
    if (!count || runs[count - 3].integer != status ||
        runs[count - 1].integer + 1 != number.integer) {
        runs[count] = loka_int(status);
        runs[count + 1] = number;
        count += 3;
    }
    runs[count - 1] = number;
    sender->runs = loka_list(runs, count);
    sender->ended++;
    sender->answered += status == LOKA_OK;
    return LOKA_OK;
}

const loka_component_t sender_component = {
    .name = "sender",
    .size = sizeof(sender_t),
    .attached = sender_start,
    .attributes = { { LOKA_FIELD(sender_t, to) },
                    { LOKA_FIELD(sender_t, timeout_s) },
                    { LOKA_FIELD(sender_t, sent) },
                    { LOKA_FIELD(sender_t, ended) },
                    { LOKA_FIELD(sender_t, answered) },
                    { LOKA_FIELD(sender_t, runs) } },
    .methods = { { "stop", sender_stop },
                 { "send", sender_send, .role = LOKA_PRIVATE },
                 { "hear", sender_hear, .variadic = true, .role = LOKA_PRIVATE } },
};

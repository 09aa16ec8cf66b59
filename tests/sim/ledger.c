/* The simulated world's one component. It writes down every call that it runs, and answers with
 * all of them, so each answer shows the whole history that its node believes in. */
#include "history.h"

typedef struct {
    int64_t birth; /* The call that created it. */
    int64_t count;
    loka_value_t calls;
    loka_value_t
        heard; /* The calls of the ledger before it, from its events; SIM_GAP where lost. */
    loka_vec3_t position;
    int32_t steps;
} ledger_t;

static loka_status_t peek(loka_turn_t *turn)
{
    const ledger_t *ledger = loka_self(turn);
    return loka_reply(turn, LOKA_LIST_OF(loka_int(ledger->birth), ledger->calls));
}

static void append(loka_turn_t *turn, loka_value_t *list, uint16_t call)
{
    size_t size = list->count;
    uint8_t *calls = loka_allocate(turn, size + sizeof call);
    if (size)
        memcpy(calls, list->bytes, size);
    memcpy(calls + size, &call, sizeof call);
    *list = loka_bytes(calls, size + sizeof call);
}

static loka_status_t hear(loka_turn_t *turn)
{
    ledger_t *ledger = loka_self(turn);
    for (int64_t left = loka_events_missed(turn); left; left--)
        append(turn, &ledger->heard, SIM_GAP);
    append(turn, &ledger->heard, (uint16_t)loka_argument(turn, 0).integer);
    return LOKA_OK;
}

static void write_down(loka_turn_t *turn, uint16_t call)
{
    ledger_t *ledger = loka_self(turn);
    append(turn, &ledger->calls, call);
    ledger->count++;
    loka_produce(turn, "Ran", loka_int(call));
}

static loka_status_t put(loka_turn_t *turn)
{
    write_down(turn, (uint16_t)loka_argument(turn, 0).integer);
    return peek(turn);
}

/* The call that it makes has the next number, and its answer is this one's. */
static loka_status_t relay(loka_turn_t *turn)
{
    int64_t call = loka_argument(turn, 0).integer;
    write_down(turn, (uint16_t)call);
    return loka_call(turn, &(loka_call_t){ loka_argument(turn, 1).text, "put",
                                           LOKA_LIST_OF(loka_int(call + 1)), .answers = true });
}

static loka_status_t nudge(loka_turn_t *turn)
{
    ((ledger_t *)loka_self(turn))->steps = 6;
    return loka_timer_repeat(turn, "drift", 0.04);
}

static loka_status_t drift(loka_turn_t *turn)
{
    ledger_t *ledger = loka_self(turn);
    ledger->position.x += 1 / 3.0;
    return --ledger->steps > 0 ? LOKA_OK : loka_timer_stop(turn, "drift");
}

const loka_component_t sim_ledger_component = {
    .name = "ledger",
    .size = sizeof(ledger_t),
    .attributes = { { LOKA_FIELD(ledger_t, birth) },
                    { LOKA_FIELD(ledger_t, count), .shared = true },
                    { LOKA_FIELD(ledger_t, calls) },
                    { LOKA_FIELD(ledger_t, heard) },
                    { LOKA_FIELD(ledger_t, position), .shared = true, .live = true,
                      .meaning = LOKA_IS_POSITION },
                    { LOKA_FIELD(ledger_t, steps), .live = true } },
    .methods = { { "put", put, { { "call", LOKA_INT } } },
                 { "relay", relay, { { "call", LOKA_INT }, { "to", LOKA_TEXT } } },
                 { "peek", peek },
                 { "nudge", nudge },
                 { "drift", drift, .role = LOKA_PRIVATE } },
    .produces = { { "Ran", LOKA_INT } },
    .consumes = { { "Heard", hear, LOKA_INT } },
};

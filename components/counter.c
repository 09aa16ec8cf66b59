#include <loka/component.h>

#include <inttypes.h>

typedef struct {
    int64_t value;
} counter_t;

static loka_status_t counter_add(loka_turn_t *turn)
{
    counter_t *counter = loka_self(turn);
    int64_t amount = loka_argument(turn, 0).integer, sum;
    if (__builtin_add_overflow(counter->value, amount, &sum))
        return loka_refuse(turn, "adding %" PRId64 " to %" PRId64 " would overflow the counter",
                           amount, counter->value);
    counter->value = sum;
    loka_produce(turn, "Changed", loka_int(sum));
    return loka_reply(turn, loka_int(sum));
}

const loka_component_t counter_component = {
    .name = "counter",
    .summary = "A whole number that anyone can add to",
    .size = sizeof(counter_t),
    .attributes = { { LOKA_FIELD(counter_t, value), .shared = true } },
    .methods = { { "add", counter_add, { { "amount", LOKA_INT } }, .role = LOKA_VISITOR } },
    .produces = { { "Changed", LOKA_INT } },
};

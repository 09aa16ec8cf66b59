/* Keeps the number of every call that it has run, in order, as runs of consecutive numbers. It
 * judges nothing: a repeat or a step back just starts another run. */
#include <loka/component.h>

typedef struct {
    int64_t count;
    loka_value_t runs; /* First, last, first, last... */
} tally_t;

static loka_status_t tally_note(loka_turn_t *turn)
{
    tally_t *tally = loka_self(turn);
    loka_value_t number = loka_argument(turn, 0);
    size_t count = tally->runs.count;
    loka_value_t *runs = loka_allocate(turn, (count + 2) * sizeof *runs);
    for (size_t i = 0; i < count; i++)
        runs[i] = tally->runs.items[i];
    if (!count || runs[count - 1].integer + 1 != number.integer) {
        runs[count] = number;
        count += 2;
    }
    runs[count - 1] = number;
    tally->runs = loka_list(runs, count);
    return loka_reply(turn, loka_int(++tally->count));
}

const loka_component_t tally_component = {
    .name = "tally",
    .size = sizeof(tally_t),
    .attributes = { { LOKA_FIELD(tally_t, count) }, { LOKA_FIELD(tally_t, runs) } },
    .methods = { { "note", tally_note, { { "number", LOKA_INT } }, .variadic = true } },
};

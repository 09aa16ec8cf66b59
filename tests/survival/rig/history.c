#include "rig/history.h"

#include "base/memory.h"
#include "support/support.h"

static const char *rank_calls(const call_t *calls, size_t count, loka_value_t runs, int64_t *ranks)
{
    int64_t rank = 0, previous = -1;
    for (size_t i = 0; i + 1 < runs.count; i += 2) {
        for (int64_t number = runs.items[i].integer; number <= runs.items[i + 1].integer;
             number++) {
            if ((uint64_t)number >= count)
                return test_format("call %ld ran, but was never made", number);
            if (ranks[number])
                return test_format("call %ld ran twice", number);
            if (number < previous)
                return test_format("call %ld (%s) ran after call %ld", number,
                                   loka_status_name(calls[number].status), previous);
            ranks[number] = ++rank;
            previous = number;
        }
    }
    return NULL;
}

static const char *judge(size_t number, call_t call, int64_t rank)
{
    if (call.outcomes != 1)
        return test_format("call %zu ended %d times", number, call.outcomes);
    if (call.status == LOKA_OK && !rank)
        return test_format("call %zu was answered, but is lost", number);
    if (call.status != LOKA_OK && call.status != LOKA_UNKNOWN && rank)
        return test_format("call %zu ended as %s, but ran", number, loka_status_name(call.status));
    if (call.rank && call.rank != rank)
        return test_format("call %zu was answered with a count of %ld, but the history gives %ld",
                           number, call.rank, rank);
    return NULL;
}

const char *history_fault(const call_t *calls, size_t count, loka_value_t runs)
{
    int64_t *ranks = loka_heap_zeroed((count + 1) * sizeof *ranks);
    const char *fault = rank_calls(calls, count, runs, ranks);
    for (size_t number = 0; number < count && !fault; number++)
        fault = judge(number, calls[number], ranks[number]);
    free(ranks);
    return fault;
}

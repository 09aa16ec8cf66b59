/* Judges one caller's numbered calls against what the tally that it called has kept. */
#ifndef LOKA_TESTS_RIG_HISTORY_H
#define LOKA_TESTS_RIG_HISTORY_H

#include <loka/value.h>

typedef struct {
    int outcomes; /* How many times the call ended. */
    loka_status_t status;
    int64_t rank; /* The tally's count in its answer, or 0 when the caller did not keep that. */
} call_t;

/* `calls` are by number, and `runs` is the tally's attribute. NULL, or the promise that broke. */
const char *history_fault(const call_t *calls, size_t count, loka_value_t runs);

#endif

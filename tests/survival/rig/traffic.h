/* Streams of numbered calls that go on while a test does its worst. Each stream has a tally of its
 * own, tally-N. The first streams come from libloka on another thread, and the others from the
 * entities sender-N. */
#ifndef LOKA_TESTS_RIG_TRAFFIC_H
#define LOKA_TESTS_RIG_TRAFFIC_H

#include "rig/client.h"

#define TRAFFIC_COMPONENTS "tally", "sender"

typedef struct {
    size_t answered, unknown, not_run;
} traffic_totals_t;

/* The cluster must have TRAFFIC_COMPONENTS. Returns once calls are being answered. */
void traffic_start(int from_client, int from_entities, double timeout_s);
/* Until every stream has had an answer to a call that was made from now on. */
void traffic_await_answers(void);
/* Stops the streams, and fails the test unless each one's history keeps Loka's promises. */
traffic_totals_t traffic_check(void);
/* The same, and every call must have been answered. */
void traffic_check_unbroken(void);

#endif

/* The judge of every stream of calls must be able to say no. */
#include "rig/history.h"
#include "support/support.h"

static const call_t calls[] = {
    { 1, LOKA_OK, 1 }, { 1, LOKA_UNKNOWN }, { 1, LOKA_BUSY },
    { 1, LOKA_OK },    { 1, LOKA_OK, 4 },   { 2 },
};

Test(history, each_broken_promise_is_named)
{
    cr_assert(history_fault(calls, 5, test_json("[0,1, 3,4]")) == NULL);
    TEST_CONTAINS(history_fault(calls, 5, test_json("[0,1, 4,4]")), "3 was answered, but is lost");
    TEST_CONTAINS(history_fault(calls, 5, test_json("[0,1, 1,1, 3,4]")), "1 ran twice");
    TEST_CONTAINS(history_fault(calls, 5, test_json("[0,1, 4,4, 3,3]")), "ran after call 4");
    TEST_CONTAINS(history_fault(calls, 5, test_json("[0,4]")), "2 ended as busy, but ran");
    TEST_CONTAINS(history_fault(calls, 5, test_json("[0,0, 3,4]")), "the history gives 3");
    TEST_CONTAINS(history_fault(calls, 5, test_json("[0,1, 3,5]")), "5 ran, but was never made");
    TEST_CONTAINS(history_fault(calls, 6, test_json("[0,1, 3,5]")), "5 ended 2 times");
}

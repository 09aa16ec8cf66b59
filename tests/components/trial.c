#include "components/trial.h"

#include <math.h>
#include <stdlib.h>

loka_kit_t *kit;

void trial_start(void)
{
    START(0);
}

void trial_end(void)
{
    loka_kit_destroy(&kit);
}

loka_value_t trial_result(const loka_kit_outcome_t *outcome, const char *file, int line)
{
    cr_assert(outcome->status == LOKA_OK, "%s:%d: %s: %s", file, line,
              outcome->is_waiting ? "still waiting" : loka_status_name(outcome->status),
              outcome->message);
    return outcome->result;
}

static bool is_close(loka_value_t actual, loka_value_t expected)
{
    if (actual.type == LOKA_FLOAT)
        return fabs(actual.number - loka_value_number(expected, NAN)) <= 1e-6;
    if (actual.type != expected.type || (actual.type != LOKA_LIST && actual.type != LOKA_MAP))
        return loka_value_equal(actual, expected);
    bool is_same = actual.count == expected.count;
    for (size_t i = 0; is_same && i < actual.count; i++)
        is_same = actual.type == LOKA_LIST
                      ? is_close(actual.items[i], expected.items[i])
                      : is_close(loka_value_get(actual, expected.entries[i].key),
                                 expected.entries[i].value);
    return is_same;
}

void trial_expect(loka_value_t actual, loka_value_t expected, const char *file, int line)
{
    if (!is_close(actual, expected))
        cr_assert_fail("%s:%d: expected %s, got %s", file, line, loka_value_to_json(expected),
                       loka_value_to_json(actual));
}

void trial_expect_error(const loka_kit_outcome_t *outcome, loka_status_t status, const char *part,
                        const char *file, int line)
{
    cr_assert(outcome->status == status && strstr(outcome->message, part),
              "%s:%d: expected %s with '%s', got %s: %s", file, line, loka_status_name(status),
              part, loka_status_name(outcome->status), outcome->message);
}

bool trial_has(const char *name, const char *component)
{
    loka_value_t components = loka_value_get(CALL(name, "loka.describe"), "components");
    for (size_t i = 0; i < components.count; i++)
        if (loka_value_equal(loka_value_get(components.items[i], "name"), loka_text(component)))
            return true;
    return false;
}

const char *trial_environment(const char *name)
{
    return loka_value_text(loka_value_get(CALL(name, "loka.describe"), "environment"), "");
}

loka_vec3_t trial_position(const char *name)
{
    loka_vec3_t position = { 0 };
    cr_assert(loka_value_vec3(GET(name, "transform.position"), &position));
    return position;
}

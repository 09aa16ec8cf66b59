/* Assertions over the test kit. Each test has its own process, and so its own `kit`. */
#ifndef LOKA_TESTS_COMPONENTS_TRIAL_H
#define LOKA_TESTS_COMPONENTS_TRIAL_H

#include <loka/kit.h>

#include <criterion/criterion.h>

extern loka_kit_t *kit;

/* START(.components = { &door_component }), or START(0). A suite's `.fini` is trial_end. */
#define START(...) (kit = loka_kit_new(&(loka_kit_options_t){ __VA_ARGS__ }))
void trial_start(void);
void trial_end(void);

/* These two must succeed, and give the result. */
#define CREATE(...) trial_result(loka_kit_create(kit, __VA_ARGS__), __FILE__, __LINE__)
#define CALL(...) trial_result(loka_kit_call(kit, __VA_ARGS__), __FILE__, __LINE__)
#define GET(name, attribute) CALL(name, "loka.get %s", attribute)
#define ADVANCE(seconds) loka_kit_advance(kit, seconds)
#define EVENTS() loka_kit_take_events(kit)

/* The value is as the YAML says, with numbers good to a millionth. */
#define EXPECT(value, ...) trial_expect(value, loka_kit_value(kit, __VA_ARGS__), __FILE__, __LINE__)
/* The outcome has that status, and `part` in its message. */
#define EXPECT_ERROR(outcome, status, part)                                                        \
    trial_expect_error(outcome, status, part, __FILE__, __LINE__)
#define CALL_FAILS(status, part, ...) EXPECT_ERROR(loka_kit_call(kit, __VA_ARGS__), status, part)
#define CREATE_FAILS(status, part, ...)                                                            \
    EXPECT_ERROR(loka_kit_create(kit, __VA_ARGS__), status, part)

/* Innate or lent. */
bool trial_has(const char *name, const char *component);
const char *trial_environment(const char *name);
loka_vec3_t trial_position(const char *name);

loka_value_t trial_result(const loka_kit_outcome_t *outcome, const char *file, int line);
void trial_expect(loka_value_t actual, loka_value_t expected, const char *file, int line);
void trial_expect_error(const loka_kit_outcome_t *outcome, loka_status_t status, const char *part,
                        const char *file, int line);

#endif

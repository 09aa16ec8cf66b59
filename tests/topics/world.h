/* The world of these tests: `hall` has the counter `clicks`, and `cube`; `yard` has the counter
 * `steps`; and the counter `loner` is in no environment. */
#ifndef LOKA_TESTS_TOPICS_WORLD_H
#define LOKA_TESTS_TOPICS_WORLD_H

#include "cli/user.h"

extern const char world_yaml[];

/* On two nodes. */
void world_start(void);

/* Starts `loka` with those words, and waits until it says `ready` on standard error. */
#define START_LOKA(ready, ...) start_until(ready, TEST_WORDS(test_program("loka"), __VA_ARGS__))
test_process_t start_until(const char *ready, const char *const *words);

/* Pipes the lines to `loka call -`. All must succeed. */
void call_all(const char *lines);
size_t count_parts(const char *text, const char *part);

#endif

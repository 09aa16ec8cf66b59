/* What a user does at the command line, for these tests. */
#ifndef LOKA_TESTS_CLI_USER_H
#define LOKA_TESTS_CLI_USER_H

#include "base/memory.h"
#include "support/support.h"

#include <signal.h>
#include <unistd.h>

/* `loka`, with those words, must succeed and print exactly that. */
#define PRINTS(expected, ...) assert_same(TEST_LOKA_OK(__VA_ARGS__), expected, __LINE__)
/* It must end with that status, print nothing, and say `part` on standard error. */
#define FAILS(status, part, ...)                                                                   \
    assert_failure(TEST_LOKA(__VA_ARGS__), status, part, __FILE__, __LINE__)
/* For TEST_WAIT_UNTIL. */
#define NOW_PRINTS(expected, ...) (!strcmp(TEST_LOKA(__VA_ARGS__).out, expected "\n"))

void assert_same(const char *text, const char *expected, int line);
void assert_failure(test_result_t result, int status, const char *part, const char *file, int line);

/* A hall with `clicks`, a counter, and `cube`, which has a transform and a shape. */
extern const char small_world[];

/* A new folder with that text as its world.yaml. */
const char *world_with(const char *yaml);
void rewrite(const char *world, const char *yaml);
/* Starts such a world, and returns its folder. */
const char *start_world(const char *yaml, int nodes);
/* Starts a cluster whose own world stays empty, so that nothing applies a file but the test. */
void start_empty(int nodes);

/* From `loka status --json`: `list` is "nodes", "naming" or "bridges". */
loka_value_t members(const char *list);
int pid_of(loka_value_t member);
int redis_pid(void);
const char *id_of(loka_value_t member);

/* `count` lines, each made by giving `format` its number, from 0. */
const char *numbered_lines(const char *format, int count);
size_t count_lines(const char *text);

#endif

/* What tests need around them: folders, programs, a Redis and a whole cluster.
 *
 * Criterion runs each test in a process of its own. Whatever is returned here belongs to that
 * process and needs no freeing, and all that is started ends with it, even after a failure or a
 * crash. When something cannot be set up, the test fails with the reason. */
#ifndef LOKA_TESTS_SUPPORT_H
#define LOKA_TESTS_SUPPORT_H

#include <loka/value.h>

#include <criterion/criterion.h>
#include <criterion/new/assert.h>

/* Text and values. */

LOKA_PRINTF(1) const char *test_format(const char *format, ...);
loka_value_t test_json(const char *json);

#define TEST_CONTAINS(text, part) test_assert_contains(text, part, __FILE__, __LINE__)
void test_assert_contains(const char *text, const char *part, const char *file, int line);

/* Waiting. */

enum { TEST_PATIENCE_S = 30 };

/* Tries `condition` until it holds, and fails the test if it never does. */
#define TEST_WAIT_UNTIL(condition)                                                                 \
    for (double started_s_ = test_now_s(); !(condition);)                                          \
    test_pause(started_s_, #condition, __FILE__, __LINE__)
double test_now_s(void);
void test_pause(double started_s, const char *condition, const char *file, int line);

/* Files. */

/* A new, empty folder with a short path, as ipc:// needs. */
const char *test_folder(void);
/* Makes the folders above it too. Returns `path`. */
const char *test_write(const char *path, const char *text);
/* "" when there is no such file. */
const char *test_read(const char *path);
/* A path in the source tree, such as "worlds/playground". */
const char *test_source(const char *path);
/* A program of this build, such as "loka-node". */
const char *test_program(const char *name);
/* A port on loopback that was free a moment ago. */
int test_free_port(void);

/* Programs. They inherit the test's environment, so setenv() reaches them. */

typedef struct {
    int status;            /* 128 and the signal's number, if one ended it. */
    const char *out, *err; /* Standard output and standard error. */
} test_result_t;

typedef struct {
    int pid;
    const char *out_path, *err_path; /* For test_read, while it runs. */
} test_process_t;

#define TEST_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* `words` ends with NULL, and the first is found on PATH. `input` may be NULL. */
test_process_t test_start(const char *const *words, const char *input);
/* Waits for it to end. A sanitizer's report in its output fails the test. */
test_result_t test_finish(test_process_t process);
/* Signals it, then waits. */
test_result_t test_stop(test_process_t process, int signal);
test_result_t test_run(const char *const *words, const char *input);
/* Whether any process of that id runs; a zombie does not. */
bool test_is_running(int pid);

/* Runs this build's `loka`, with those words. */
#define TEST_LOKA(...) test_run(TEST_WORDS(test_program("loka"), __VA_ARGS__), NULL)
/* The same, but it must succeed. Gives its output without the last newline. */
#define TEST_LOKA_OK(...) test_output(TEST_WORDS(test_program("loka"), __VA_ARGS__))
const char *test_output(const char *const *words);

/* Redis. */

typedef struct {
    const char *folder, *url;
    test_process_t process;
} test_redis_t;

/* A private Redis that keeps data as Loka requires, once it answers. `settings` is NULL, or more
 * words for redis-server, which win. */
test_redis_t test_redis_start(const char *const *settings);
/* After test_stop: the same socket and data again. */
void test_redis_restart(test_redis_t *redis, const char *const *settings);

/* A cluster. */

typedef struct {
    const char *data; /* Its LOKA_DATA. */
    const char *url;  /* Of the bridge's pages. */
} test_cluster_t;

/* Points LOKA_DATA at a new folder, so that `loka` and libloka find this test's cluster and no
 * other. Whatever cluster runs there when the test ends is stopped. */
const char *test_cluster_data(void);
/* `loka up WORLD --nodes N --port 0 --detach`, in test_cluster_data() unless the test has called
 * that already. `world` may be NULL, for the last one. */
test_cluster_t test_cluster_up(const char *world, int nodes);
/* `loka status --json`. */
loka_value_t test_cluster_status(void);
/* `loka down`, after which a sanitizer's report in any service's log fails the test. Use it as a
 * suite's `.fini`. Harmless when no cluster runs. */
void test_cluster_down(void);

#endif

/* Tests that cut networks. They make their own, which have no names and end with them.
 *
 *     LOKA_CHAOS_SEED=7 LOKA_CHAOS_FAULTS=200 build/tests/bin/test-chaos --verbose
 */
#include <criterion/criterion.h>

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_SKIPPED = 77 };

static bool write_line(const char *path, const char *format, unsigned id)
{
    FILE *file = fopen(path, "we");
    return file && fprintf(file, format, id) > 0 && fclose(file) == 0;
}

/* A user namespace can only be entered before there are threads, so not by a test. */
static bool gain_networks(void)
{
    unsigned user = geteuid(), group = getegid();
    return unshare(CLONE_NEWNET) == 0 || (unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 &&
                                          write_line("/proc/self/setgroups", "deny", 0) &&
                                          write_line("/proc/self/uid_map", "0 %u 1", user) &&
                                          write_line("/proc/self/gid_map", "0 %u 1", group));
}

/* Criterion looks this up by name, to replace it in each worker. */
__attribute__((visibility("default"))) int main(int argc, char **argv)
{
    if (!gain_networks()) {
        fprintf(stderr, "skipped: this user may not make network namespaces: %s\n",
                strerror(errno));
        return EXIT_SKIPPED;
    }
    struct criterion_test_set *tests = criterion_initialize();
    bool has_failed = criterion_handle_args(argc, argv, true) && !criterion_run_all_tests(tests);
    criterion_finalize(tests);
    return has_failed;
}

#include "support/support.h"

#include "bus/cluster_file.h"
#include "service/secrets.h"

#include <stdlib.h>
#include <sys/stat.h>

Test(cluster_file, what_is_written_is_private_and_found_in_the_data_folder)
{
    loka_cluster_file_t written = { (char *[]){ "tcp://a:1", "ipc:///b", NULL } }, read;
    loka_keys_generate(&written.keys);
    const char *data = test_folder(), *path = test_format("%s/cluster.json", data);
    cr_assert(eq(int, loka_cluster_file_write(path, &written, NULL), LOKA_OK));
    struct stat facts;
    cr_assert(eq(int, stat(path, &facts), 0));
    cr_assert(eq(int, facts.st_mode & 0777, 0600));

    unsetenv("LOKA_CLUSTER");
    setenv("LOKA_DATA", data, true);
    cr_assert(eq(int, loka_cluster_file_read(NULL, &read, NULL), LOKA_OK));
    cr_assert(eq(str, read.naming[1], "ipc:///b"));
    cr_assert(read.naming[2] == NULL);
    cr_assert(eq(str, read.keys.secret_key, written.keys.secret_key));
    loka_cluster_file_free(&read);
}

Test(cluster_file, with_no_cluster_the_error_says_how_to_start_one)
{
    loka_cluster_file_t file;
    loka_error_t error;
    unsetenv("LOKA_CLUSTER");
    setenv("LOKA_DATA", test_folder(), true);
    cr_assert(eq(int, loka_cluster_file_read(NULL, &file, &error), LOKA_NOT_FOUND));
    TEST_CONTAINS(error.message, "`loka up`");
}

Test(cluster_file, a_faulty_file_is_named_with_its_cause)
{
    const char *const cases[][2] = {
        { "{", "bad JSON" },
        { "[]", "'naming' must be a list" },
        { "{\"naming\": [\"ipc:///a\", 3]}", "each of 'naming'" },
        { "{\"naming\": [\"tcp://a:1\"]}", "needs 'server_key'" },
        { "{\"naming\": [\"ipc:///a\"], \"secret_key\": \"short\"}", "'secret_key' must be 40" },
    };
    const char *path = test_format("%s/faulty.json", test_folder());
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        loka_cluster_file_t file;
        loka_error_t error;
        test_write(path, cases[i][0]);
        cr_assert(eq(int, loka_cluster_file_read(path, &file, &error), LOKA_BAD_ARGUMENT));
        TEST_CONTAINS(error.message, path);
        TEST_CONTAINS(error.message, cases[i][1]);
    }
}

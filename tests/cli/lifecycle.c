#include "user.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

TestSuite(lifecycle, .fini = test_cluster_down);

typedef struct {
    int items[16];
    size_t count;
} pids_t;

/* The supervisor's is the first. */
static pids_t list_processes(void)
{
    loka_value_t status = test_cluster_status();
    pids_t pids = {
        { pid_of(loka_value_get(status, "supervisor")), pid_of(loka_value_get(status, "redis")) }, 2
    };
    for (const char *const *list = TEST_WORDS("nodes", "naming", "bridges"); *list; list++) {
        loka_value_t found = loka_value_get(status, *list);
        LOKA_EACH (member, found)
            pids.items[pids.count++] = pid_of(*member);
    }
    return pids;
}

static void kill_cluster(void)
{
    pids_t pids = list_processes();
    kill(pids.items[0], SIGKILL);
    LOKA_EACH (pid, pids)
        TEST_WAIT_UNTIL(!test_is_running(*pid));
}

/* The one path that matches, below the data folder. */
static const char *find_data(const char *pattern)
{
    glob_t found = { 0 };
    glob(test_format("%s/%s", getenv("LOKA_DATA"), pattern), 0, NULL, &found);
    const char *path = test_format("%s", found.gl_pathc == 1 ? found.gl_pathv[0] : "");
    globfree(&found);
    cr_assert(strlen(path) > 0, "%s", pattern);
    return path;
}

Test(lifecycle, down_ends_every_process_and_up_brings_back_the_world_and_its_link)
{
    const char *world = world_with(small_world), *data = test_cluster_data();
    const char *link = TEST_LOKA_OK("up", world, "--detach", "--port", "0");
    TEST_CONTAINS(link,
                  test_format("%s#token=", loka_value_get(test_cluster_status(), "url").text));
    FAILS(1, "already running", "up", world, "--detach", "--port", "0");
    struct stat facts;
    cr_assert(stat(data, &facts) == 0 && (facts.st_mode & 0777) == 0700);
    PRINTS("5", "call", "clicks", "add", "5");
    PRINTS("", "destroy", "cube");

    pids_t pids = list_processes();
    cr_assert(eq(sz, pids.count, 6));
    PRINTS("", "down");
    for (size_t i = 1; i < pids.count; i++)
        cr_assert(not(test_is_running(pids.items[i])));
    FAILS(1, "no cluster is running", "status");

    TEST_CONTAINS(TEST_LOKA_OK("up", world, "--detach", "--port", "0", "--nodes", "1"),
                  strchr(link, '#'));
    PRINTS("clicks", "ls", "hall");
    PRINTS("5", "get", "clicks", "counter.value");
}

Test(lifecycle, each_world_keeps_its_own_data_and_the_last_starts_without_its_files)
{
    const char *first = start_world(small_world, 1);
    PRINTS("5", "call", "clicks", "add", "5");
    PRINTS("", "down");
    start_world(small_world, 1);
    PRINTS("0", "get", "clicks", "counter.value");
    PRINTS("", "down");
    test_cluster_up(first, 1);
    PRINTS("", "down");
    cr_assert(unlink(test_format("%s/world.yaml", first)) == 0);
    test_cluster_up(NULL, 1);
    PRINTS("5", "get", "clicks", "counter.value");
}

Test(lifecycle, in_the_foreground_it_follows_edits_and_stops_on_ctrl_c)
{
    const char *world = world_with("entities: {a: }");
    test_cluster_data();
    test_process_t up = test_start(
        TEST_WORDS(test_program("loka"), "up", world, "--port", "0", "--nodes", "1"), NULL);
    TEST_WAIT_UNTIL(strstr(test_read(up.out_path), "#token="));
    rewrite(world, "entities:\n  a: {knid: x}");
    TEST_WAIT_UNTIL(strstr(test_read(up.err_path), "world.yaml:2: "));
    rewrite(world, "entities: {a: , b: }");
    TEST_WAIT_UNTIL(NOW_PRINTS("a\nb", "ls"));
    pids_t pids = list_processes();
    cr_assert(eq(int, test_stop(up, SIGINT).status, 0));
    LOKA_EACH (pid, pids)
        cr_assert(not(test_is_running(*pid)));
}

Test(lifecycle, a_taken_port_or_a_faulty_world_starts_nothing)
{
    const char *data = test_cluster_data();
    int port = test_free_port(), listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in place = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
    cr_assert(bind(listener, (struct sockaddr *)&place, sizeof place) == 0 &&
              listen(listener, 1) == 0);
    FAILS(1, test_format("port %d is already in use", port), "up", world_with(small_world),
          "--detach", "--port", test_format("%d", port));
    FAILS(1, "world.yaml:1: ", "up", world_with("entitis: {}"), "--detach", "--port", "0");
    cr_assert(access(test_format("%s/sockets/redis", data), F_OK) != 0);
    FAILS(1, "no world has been started", "up");
    close(listener);
}

Test(lifecycle, whatever_dies_is_started_again_with_nothing_lost)
{
    start_world(small_world, 1);
    const char *url = loka_value_get(test_cluster_status(), "url").text;
    PRINTS("5", "call", "clicks", "add", "5");
    pids_t before = list_processes();
    for (size_t i = 1; i < before.count; i++) {
        kill(before.items[i], SIGKILL);
        const char *gone = test_format("\"pid\":%d,", before.items[i]), *status = "";
        TEST_WAIT_UNTIL(strstr(status = TEST_LOKA("status", "--json").out, "\"ready\":true") &&
                        !strstr(status, gone) && !strstr(status, "\"pid\":null") &&
                        strstr(status, url));
        TEST_WAIT_UNTIL(NOW_PRINTS("5", "get", "clicks", "counter.value"));
    }
    TEST_CONTAINS(TEST_LOKA_OK("logs", "up"), "node-a died (Killed)");
    TEST_CONTAINS(TEST_LOKA_OK("logs", id_of(members("bridges").items[0])),
                  test_format("serving %s", url));
    FAILS(1, "no log for 'nod'", "logs", "nod");
}

Test(lifecycle, a_killed_supervisor_leaves_no_orphan_and_a_torn_log_is_mended)
{
    static const char zeros[3000];
    static const struct {
        const char *bytes;
        size_t size;
    } ends[] = {
        { "*3\r\n$3\r\nSET\r\n$1", 15 },
        { zeros, sizeof zeros },
        { "*1\r\n$5\r\nMULTI\r\n*2\r\n$3\r\nDEL\r\n$4\r\n\0\0\0\0\0\0", 38 },
        { "\x93 old *bytes* of another file\n", 30 },
    };
    start_world(small_world, 1);
    for (size_t i = 0; i < LOKA_COUNT(ends); i++) {
        PRINTS(test_format("%zu", i + 1), "call", "clicks", "add", "1");
        kill_cluster();
        int log = open(find_data("last/redis/appendonlydir/*.incr.aof"), O_WRONLY | O_APPEND);
        cr_assert(write(log, ends[i].bytes, ends[i].size) > 0);
        close(log);
        test_cluster_up(NULL, 1);
    }
    PRINTS("4", "get", "clicks", "counter.value");
}

Test(lifecycle, damage_in_the_middle_of_the_log_is_refused_untouched)
{
    start_world(small_world, 1);
    PRINTS("", "down");
    const char *path = find_data("last/redis/appendonlydir/*.incr.aof");
    int log = open(path, O_WRONLY);
    off_t size = lseek(log, 0, SEEK_END);
    cr_assert(pwrite(log, "????", 4, 0) == 4);
    FAILS(1, "records follow, so it is left as it is", "up", "--detach", "--port", "0");
    cr_assert(lseek(log, 0, SEEK_END) == size);
    close(log);
}

Test(lifecycle, a_service_that_refuses_to_start_is_quoted_and_all_stops)
{
    start_world(small_world, 1);
    const char *socket_path = find_data("sockets/redis");
    test_output(TEST_WORDS("redis-cli", "-s", socket_path, "HSET", "loka:meta", "format", "99"));
    PRINTS("", "down");
    FAILS(1, "storage format 99", "up", "--detach", "--port", "0");
    cr_assert(access(socket_path, F_OK) != 0);
}

Test(lifecycle, a_data_folder_too_deep_for_a_socket_works)
{
    const char *shallow = test_cluster_data(),
               *deep = test_format("%s/%0120d/données à moi", shallow, 0);
    setenv("LOKA_DATA", deep, 1);
    test_process_t up = test_start(
        TEST_WORDS(test_program("loka"), "up", world_with(small_world), "--port", "0"), NULL);
    TEST_WAIT_UNTIL(*test_read(up.out_path) || !test_is_running(up.pid));
    PRINTS("1", "call", "clicks", "add", "1");
    PRINTS("", "backup", test_format("%s/backup", shallow));
    PRINTS("", "down");
    cr_assert(eq(int, test_finish(up).status, 0));
}

Test(lifecycle, over_tcp_a_copy_of_the_cluster_file_reaches_it_from_elsewhere)
{
    const char *data = test_cluster_data();
    TEST_LOKA_OK("up", world_with(small_world), "--detach", "--port", "0", "--tcp", "--naming",
                 "2");
    cr_assert(eq(u32, members("naming").count, 2));
    const char *file = test_write(test_format("%s/copy.json", test_folder()),
                                  test_read(test_format("%s/cluster.json", data)));
    TEST_CONTAINS(test_read(file), "tcp://127.0.0.1:");
    setenv("LOKA_DATA", test_folder(), 1);
    PRINTS("2", "--cluster", file, "call", "clicks", "add", "2");
}

Test(lifecycle, a_backup_restores_a_running_world_and_a_new_data_folder)
{
    const char *world = start_world(small_world, 2),
               *backup = test_format("%s/backup", test_folder());
    PRINTS("5", "call", "clicks", "add", "5");
    PRINTS("", "backup", backup);
    FAILS(1, "never overwrites", "backup", backup);
    PRINTS("6", "call", "clicks", "add", "1");

    test_result_t restored = TEST_LOKA("restore", backup);
    cr_assert(eq(int, restored.status, 0), "%s", restored.err);
    PRINTS("5", "get", "clicks", "counter.value");
    TEST_CONTAINS(restored.err, "redis-replaced-1");
    find_data("last/redis-replaced-1/appendonlydir/*.incr.aof");

    test_cluster_down();
    test_cluster_data();
    PRINTS("", "restore", backup);
    test_cluster_up(world, 2);
    PRINTS("5", "get", "clicks", "counter.value");
}

Test(lifecycle, a_backup_that_is_damaged_or_too_new_changes_nothing)
{
    start_world(small_world, 1);
    const char *folder = test_folder(), *backup = test_format("%s/backup", folder);
    PRINTS("", "backup", backup);
    PRINTS("5", "call", "clicks", "add", "5");
    int file = open(backup, O_WRONLY);
    off_t size = lseek(file, 0, SEEK_END);
    cr_assert(pwrite(file, "????", 4, size / 2) == 4);
    FAILS(1, "damaged or cut short", "restore", backup);
    cr_assert(ftruncate(file, size / 2) == 0);
    FAILS(1, "damaged or cut short", "restore", backup);
    close(file);
    FAILS(1, "needs a newer Loka", "restore",
          test_write(test_format("%s/new", folder), "loka backup 2 0 0\n"));
    FAILS(1, "is not a backup", "restore", test_write(test_format("%s/other", folder), "hello\n"));
    PRINTS("5", "get", "clicks", "counter.value");
}

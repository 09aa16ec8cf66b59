#include "support/internal.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Cleans up once its input closes, which is when the test ends, however it ends. It shares the
 * test's standard error, so CTest waits for it and sees any report that it finds in the logs. */
static const char janitor[] =
    "read -r _\n"
    "for data in \"$1\"/data-*/; do\n"
    "    [ -d \"$data\" ] && env -u LOKA_CLUSTER LOKA_DATA=\"$data\" \"$2\" down >/dev/null 2>&1\n"
    "done\n"
    "grep -rIE -B 40 -e \"$3\" \"$1\" >&2\n"
    "chmod -R u+rwX \"$1\"\n"
    "rm -rf \"$1\"\n";

static const char *root_folder(void)
{
    static char root[] = "/tmp/loka-test-XXXXXX";
    static bool made;
    if (made)
        return root;
    int lifeline[2];
    if (!mkdtemp(root) || pipe2(lifeline, O_CLOEXEC) != 0)
        cr_fatal("cannot make a folder for the test: %s", strerror(errno));
    made = true;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, lifeline[0], STDIN_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    const char *const *words = TEST_WORDS("setsid", "sh", "-c", janitor, "janitor", root,
                                          test_program("loka"), LOKA_SANITIZER_PATTERN);
    int fault = posix_spawnp(NULL, words[0], &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(lifeline[0]);
    if (fault)
        cr_fatal("cannot run %s: %s", words[0], strerror(fault));
    return root;
}

const char *test_named_folder(const char *prefix)
{
    static int count;
    const char *path = test_format("%s/%s-%d", root_folder(), prefix, ++count);
    if (mkdir(path, 0700) != 0)
        cr_fatal("cannot make %s: %s", path, strerror(errno));
    return path;
}

const char *test_folder(void)
{
    return test_named_folder("folder");
}

const char *test_write(const char *path, const char *text)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(test_format("%.*s", (int)(slash - path), path), 0700);
    FILE *file = fopen(path, "we");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        cr_fatal("cannot write %s: %s", path, strerror(errno));
    return path;
}

const char *test_source(const char *path)
{
    return test_format("%s/%s", LOKA_SOURCE_FOLDER, path);
}

const char *test_program(const char *name)
{
    return test_format("%s/%s", LOKA_PROGRAM_FOLDER, name);
}

int test_free_port(void)
{
    struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(probe, (struct sockaddr *)&address, sizeof address) != 0 ||
        getsockname(probe, (struct sockaddr *)&address, &(socklen_t){ sizeof address }) != 0)
        cr_fatal("cannot find a free port: %s", strerror(errno));
    close(probe);
    return ntohs(address.sin_port);
}

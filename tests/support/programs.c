#include "support/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Longer than a test's patience, so that a program's own timeout is the one that is seen. */
static const double program_patience_s = 3 * TEST_PATIENCE_S;

static _Noreturn void become(const char *const *words, const char *input_path,
                             test_process_t process)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open(input_path, O_RDONLY), STDIN_FILENO);
    dup2(open(process.out_path, O_WRONLY | O_CREAT | O_APPEND, 0600), STDOUT_FILENO);
    dup2(open(process.err_path, O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);

    /* It starts as from a shell, whatever Criterion has ignored or blocked. */
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);

    execvp(words[0], (char **)words);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", words[0], strerror(errno));
    _exit(127);
}

test_process_t test_start(const char *const *words, const char *input)
{
    const char *folder = test_named_folder("program");
    const char *input_path = input ? test_write(test_format("%s/in", folder), input) : "/dev/null";
    test_process_t process = { .out_path = test_format("%s/out", folder),
                               .err_path = test_format("%s/err", folder) };
    process.pid = fork();
    if (process.pid < 0)
        cr_fatal("cannot fork: %s", strerror(errno));
    if (!process.pid)
        become(words, input_path, process);
    return process;
}

static bool has_sanitizer_report(const char *text)
{
    regex_t report;
    regcomp(&report, LOKA_SANITIZER_PATTERN, REG_EXTENDED | REG_NOSUB);
    bool found = regexec(&report, text, 0, NULL, 0) == 0;
    regfree(&report);
    return found;
}

test_result_t test_finish(test_process_t process)
{
    int status = 0;
    for (double started_s = test_now_s(); waitpid(process.pid, &status, WNOHANG) == 0; usleep(2000))
        if (test_now_s() - started_s > program_patience_s)
            cr_fatal("process %d did not end; it said: %s", process.pid,
                     test_read(process.err_path));
    test_result_t result = { WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                             test_read(process.out_path), test_read(process.err_path) };
    if (has_sanitizer_report(result.err))
        cr_fatal("%s", result.err);
    return result;
}

test_result_t test_stop(test_process_t process, int signal)
{
    cr_assert(process.pid > 0);
    kill(process.pid, signal);
    return test_finish(process);
}

test_result_t test_run(const char *const *words, const char *input)
{
    return test_finish(test_start(words, input));
}

const char *test_output(const char *const *words)
{
    test_result_t result = test_run(words, NULL);
    if (result.status != 0) {
        const char *command = "";
        for (; *words; words++)
            command = test_format("%s%s ", command, *words);
        cr_fatal("%sended with %d: %s%s", command, result.status, result.err, result.out);
    }
    size_t size = strlen(result.out);
    return test_format("%.*s", (int)(size - (size && result.out[size - 1] == '\n')), result.out);
}

bool test_is_running(int pid)
{
    const char *after_name = strrchr(test_read(test_format("/proc/%d/stat", pid)), ')');
    return after_name && after_name[2] != 'Z' && after_name[2] != 'X';
}

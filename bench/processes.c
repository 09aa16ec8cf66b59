#include "harness.h"

#include "service/child.h"
#include "service/secrets.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

static const double patience_s = 300;

struct bench_process {
    const char *label;
    loka_child_t *child;
    LOKA_ARRAY(const char *) lines;
    size_t lines_seen;
};

static LOKA_ARRAY(bench_process_t *) processes;

const char *bench_folder(void)
{
    return LOKA_BUILD_FOLDER "/bench/work";
}

int bench_free_port(void)
{
    struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(probe, (struct sockaddr *)&address, sizeof address) != 0 ||
        getsockname(probe, (struct sockaddr *)&address, &(socklen_t){ sizeof address }) != 0)
        bench_fail("no free port: %s", strerror(errno));
    close(probe);
    return ntohs(address.sin_port);
}

const char *bench_password(void)
{
    static char password[LOKA_TOKEN_SIZE];
    if (!*password)
        loka_token_generate(password);
    return password;
}

static void on_line(void *context, loka_child_t *child, const char *line)
{
    (void)child;
    bench_process_t *process = context;
    LOKA_PUSH(process->lines, bench_format("%s", line));
}

static void on_ending(void *context, loka_child_t *child, loka_child_exit_t ending)
{
    const bench_process_t *process = context;
    if (ending.status || ending.signal)
        bench_fail("%s ended with status %d, signal %d: %s", process->label, ending.status,
                   ending.signal, loka_child_last_line(child));
}

bench_process_t *bench_start(const char *label, const char *const *words)
{
    loka_error_t error;
    bench_process_t *process = LOKA_NEW(bench_process_t);
    LOKA_PUSH(processes, process);
    process->label = label;
    process->child = loka_child_new(
        &(loka_child_options_t){ .loop = uv_default_loop(),
                                 .arguments = words,
                                 .folder = bench_folder(),
                                 .log_path = bench_format("%s/%s.log", bench_folder(), label),
                                 .on_line = on_line,
                                 .on_exit = on_ending,
                                 .context = process },
        &error);
    if (!process->child)
        bench_fail("%s", error.message);
    return process;
}

static void on_alarm(uv_timer_t *alarm)
{
    uv_stop(alarm->loop);
}

static void run_loop(uv_run_mode mode, double at_most_s)
{
    static uv_timer_t alarm;
    if (!alarm.loop)
        uv_timer_init(uv_default_loop(), &alarm);
    uv_update_time(alarm.loop);
    uv_timer_start(&alarm, on_alarm, (uint64_t)(at_most_s * 1000), 0);
    uv_run(alarm.loop, mode);
    uv_timer_stop(&alarm);
}

void bench_pause(double seconds)
{
    run_loop(UV_RUN_DEFAULT, seconds);
}

const char *bench_await(bench_process_t *process, const char *text)
{
    for (double until_s = bench_now_s() + patience_s; bench_now_s() < until_s;) {
        while (process->lines_seen < process->lines.count) {
            const char *found = strstr(process->lines.items[process->lines_seen++], text);
            if (found)
                return found + strlen(text);
        }
        if (!bench_pid(process))
            break;
        run_loop(UV_RUN_ONCE, 1);
    }
    bench_fail("%s never said '%s'", process->label, text);
}

int bench_pid(const bench_process_t *process)
{
    return process->child ? loka_child_pid(process->child) : 0;
}

static void await_end(int pid)
{
    while (pid && kill(pid, 0) == 0)
        run_loop(UV_RUN_ONCE, 1);
}

void bench_kill(bench_process_t *process)
{
    int pid = bench_pid(process);
    loka_child_destroy(&process->child);
    await_end(pid);
}

void bench_kill_all(void)
{
    /* All at once, so that none reacts to the end of another. */
    LOKA_ARRAY(int) pids = { 0 };
    LOKA_EACH (process, processes) {
        LOKA_PUSH(pids, bench_pid(*process));
        loka_child_destroy(&(*process)->child);
        free((*process)->lines.items);
        free(*process);
    }
    processes.count = 0;
    LOKA_EACH (pid, pids)
        await_end(*pid);
    free(pids.items);
}

static double cpu_of(int pid)
{
    clockid_t clock;
    struct timespec used;
    if (!pid || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

double bench_cpu_s(void)
{
    double total_s = cpu_of(getpid());
    LOKA_EACH (process, processes)
        total_s += cpu_of(bench_pid(*process));
    return total_s;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

void bench_clear(void)
{
    run_loop(UV_RUN_NOWAIT, 1); /* A process that died during the round fails it here. */
    bench_kill_all();
    nftw(bench_folder(), remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    if (mkdir(bench_folder(), 0700) != 0)
        bench_fail("cannot make %s: %s", bench_folder(), strerror(errno));
}

#include "service/child.h"

#include "base/arena.h"
#include "base/memory.h"
#include "service/log_file.h"
#include "service/service.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    LOG_MAX = 8 << 20,
    LINE_BYTES_MAX = 4096,  /* A longer line is split. */
    PIPE_BYTES = 64 << 10,  /* All that a pipe holds, so one read empties it. */
    CANNOT_RUN_STATUS = 127 /* As a shell reports it. */
};

static const double first_delay_s = 0.05, longest_delay_s = 5;
static const double healthy_after_s = 10; /* Then the delay starts from the first again. */

struct loka_child {
    loka_child_options_t options;
    loka_arena_t arena;
    loka_log_file_t *log;
    uv_process_t *process; /* NULL while it is not running. */
    uv_timer_t timer;      /* For the restart, or the end of the grace. */
    uv_poll_t output;
    int pipe[2]; /* One for all its lives. */
    int open_handles;
    char line[LINE_BYTES_MAX + 1], last_line[LINE_BYTES_MAX + 1];
    size_t line_size;
    double started_s, delay_s;
    bool stopping, destroyed;
};

/* uv_spawn has no hook between fork and exec, so this runs as a fork handler. */
static _Thread_local pid_t spawning_parent;

static void die_with_parent(void)
{
    if (spawning_parent && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != spawning_parent))
        _exit(CANNOT_RUN_STATUS);
}

static void add_fork_handler(void)
{
    pthread_atfork(NULL, NULL, die_with_parent);
}

static void end_line(loka_child_t *child)
{
    size_t size = child->line_size;
    child->line[size] = 0;
    child->line_size = 0;
    if (size)
        memcpy(child->last_line, child->line, size + 1);
    if (child->log)
        loka_log_file_write(child->log, (loka_slice_t){ child->line, size });
    if (child->options.on_line && !child->destroyed)
        child->options.on_line(child->options.context, child, child->line);
}

static void read_output(loka_child_t *child)
{
    char bytes[PIPE_BYTES];
    ssize_t size = read(child->pipe[0], bytes, sizeof bytes);
    for (ssize_t i = 0; i < size; i++) {
        if (bytes[i] == '\n' || child->line_size == LINE_BYTES_MAX)
            end_line(child);
        if (bytes[i] != '\n')
            child->line[child->line_size++] = bytes[i];
    }
}

static void on_output(uv_poll_t *output, int status, int events)
{
    (void)status, (void)events;
    read_output(output->data);
}

static bool deserves_restart(const loka_child_t *child, loka_child_exit_t ending)
{
    if (child->stopping || ending.status == LOKA_EXIT_USAGE || ending.status == LOKA_EXIT_REFUSED)
        return false;
    return ending.signal || ending.status || child->options.restarts_after_success;
}

static void on_restart_due(uv_timer_t *timer);

static void report_exit(loka_child_t *child, loka_child_exit_t ending)
{
    uv_timer_stop(&child->timer);
    ending.restarts = deserves_restart(child, ending);
    if (ending.restarts) {
        bool was_healthy = loka_clock_now().steady_s - child->started_s > healthy_after_s;
        child->delay_s =
            fmin(fmax(was_healthy ? 0 : 2 * child->delay_s, first_delay_s), longest_delay_s);
        ending.delay_s = child->delay_s;
        uv_timer_start(&child->timer, on_restart_due, (uint64_t)(child->delay_s * 1000), 0);
    }
    if (child->options.on_exit)
        child->options.on_exit(child->options.context, child, ending);
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal)
{
    loka_child_t *child = process->data;
    uv_close((uv_handle_t *)process, free_handle);
    if (!child)
        return;
    child->process = NULL;
    read_output(child);
    if (child->line_size)
        end_line(child);
    if (!child->destroyed)
        report_exit(child, (loka_child_exit_t){ (int)status, signal });
}

static loka_status_t spawn(loka_child_t *child, loka_error_t *error)
{
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, add_fork_handler);

    const loka_child_options_t *options = &child->options;
    uv_stdio_container_t output = { UV_INHERIT_FD, { .fd = child->pipe[1] } };
    uv_process_t *process = LOKA_NEW(uv_process_t);
    child->started_s = loka_clock_now().steady_s;
    spawning_parent = getpid();
    int fault = uv_spawn(options->loop, process,
                         &(uv_process_options_t){
                             .exit_cb = on_process_exit,
                             .file = options->arguments[0],
                             .args = (char **)options->arguments,
                             .env = (char **)options->environment,
                             .cwd = options->folder,
                             .flags = UV_PROCESS_DETACHED,
                             .stdio_count = 3,
                             .stdio = (uv_stdio_container_t[]){ { UV_IGNORE }, output, output },
                         });
    spawning_parent = 0;
    if (fault) {
        uv_close((uv_handle_t *)process, free_handle);
        return loka_error_set(error, fault == UV_ENOENT ? LOKA_NOT_FOUND : LOKA_FAILED,
                              "cannot run %s: %s", options->arguments[0], uv_strerror(fault));
    }
    process->data = child;
    child->process = process;
    return LOKA_OK;
}

static void on_restart_due(uv_timer_t *timer)
{
    loka_child_t *child = timer->data;
    loka_error_t error;
    if (spawn(child, &error) == LOKA_OK)
        return;
    child->line_size = (size_t)snprintf(child->line, sizeof child->line, "%s", error.message);
    end_line(child);
    if (!child->destroyed)
        report_exit(child, (loka_child_exit_t){ CANNOT_RUN_STATUS });
}

static size_t count_words(const char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

static bool sets_same_variable(const char *const *words, const char *word)
{
    for (size_t size = strcspn(word, "=") + 1; words && *words; words++)
        if (!strncmp(*words, word, size))
            return true;
    return false;
}

/* `words`, and then those of `inherited` that they do not replace. */
static const char **copy_words(loka_arena_t *arena, const char *const *words,
                               const char *const *inherited)
{
    size_t most = count_words(words) + count_words(inherited), count = 0;
    const char **copy = LOKA_ARENA_NEW(arena, const char *, most + 1);
    for (const char *const *word = words; word && *word; word++)
        copy[count++] = loka_arena_format(arena, "%s", *word);
    for (const char *const *word = inherited; word && *word; word++)
        if (!sets_same_variable(words, *word))
            copy[count++] = loka_arena_format(arena, "%s", *word);
    copy[count] = NULL;
    return copy;
}

loka_child_t *loka_child_new(const loka_child_options_t *options, loka_error_t *error)
{
    loka_child_t *child = LOKA_NEW(loka_child_t);
    if (pipe2(child->pipe, O_CLOEXEC) != 0) {
        loka_error_set(error, LOKA_FAILED, "cannot make a pipe: %s", strerror(errno));
        free(child);
        return NULL;
    }
    child->options = *options;
    child->options.arguments = copy_words(&child->arena, options->arguments, NULL);
    child->options.environment =
        copy_words(&child->arena, options->environment, (const char *const *)environ);
    if (options->folder)
        child->options.folder = loka_arena_format(&child->arena, "%s", options->folder);
    uv_timer_init(options->loop, &child->timer);
    uv_poll_init(options->loop, &child->output, child->pipe[0]);
    child->timer.data = child->output.data = child;
    child->open_handles = 2;
    uv_poll_start(&child->output, UV_READABLE, on_output);
    uv_unref((uv_handle_t *)&child->output); /* Once it has ended, it keeps no loop running. */

    if (options->log_path)
        child->log = loka_log_file_new(options->log_path,
                                       options->log_max ? options->log_max : LOG_MAX, error);
    if ((options->log_path && !child->log) || spawn(child, error) != LOKA_OK)
        loka_child_destroy(&child);
    return child;
}

static void on_closed(uv_handle_t *handle)
{
    loka_child_t *child = handle->data;
    if (--child->open_handles)
        return;
    close(child->pipe[0]);
    close(child->pipe[1]);
    loka_log_file_destroy(&child->log);
    loka_arena_free(&child->arena);
    free(child);
}

/* With all that it started, which shares its process group. */
static void kill_group(const loka_child_t *child)
{
    kill(-child->process->pid, SIGKILL);
}

void loka_child_destroy(loka_child_t **child)
{
    loka_child_t *self = *child;
    if (!self)
        return;
    *child = NULL;
    self->destroyed = true;
    if (self->process) {
        kill_group(self);
        self->process->data = NULL; /* The handle stays until the process is reaped. */
    }
    uv_close((uv_handle_t *)&self->timer, on_closed);
    uv_close((uv_handle_t *)&self->output, on_closed);
}

int loka_child_pid(const loka_child_t *child)
{
    return child->process ? child->process->pid : 0;
}

const char *loka_child_last_line(const loka_child_t *child)
{
    return child->last_line;
}

static void on_grace_over(uv_timer_t *timer)
{
    loka_child_t *child = timer->data;
    if (child->process)
        kill_group(child);
    else
        report_exit(child, (loka_child_exit_t){ 0 });
}

void loka_child_stop(loka_child_t *child, double grace_s)
{
    child->stopping = true;
    if (child->process) {
        uv_process_kill(child->process, SIGTERM);
        uv_process_kill(child->process, SIGCONT); /* One that is paused could not act on it. */
    }
    uv_timer_start(&child->timer, on_grace_over, child->process ? (uint64_t)(grace_s * 1000) : 0,
                   0);
}

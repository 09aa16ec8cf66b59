/* `loka up` and `loka down`. */
#include "commands/commands.h"
#include "local/data.h"
#include "local/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_PORT = 7400, DEFAULT_NODES = 2, READY_PIPE = 3 };

static loka_status_t read_layout(run_t *run, layout_t *layout)
{
    *layout = (layout_t){ .node_count = DEFAULT_NODES,
                          .naming_count = 1,
                          .port = DEFAULT_PORT,
                          .uses_tcp = run_option(run, "tcp"),
                          .is_on_lan = run_option(run, "lan") };
    LOKA_TRY(
        run_number(run, "--nodes", run_option(run, "nodes"), 1, NODES_MAX, &layout->node_count));
    LOKA_TRY(run_number(run, "--naming", run_option(run, "naming"), 1, NAMING_MAX,
                        &layout->naming_count));
    return run_number(run, "--port", run_option(run, "port"), 0, UINT16_MAX, &layout->port);
}

static loka_status_t check_world(run_t *run)
{
    loka_world_t *world = read_world(run, run_word(run, 0), loka_void());
    if (!world)
        return LOKA_FAILED;
    loka_world_destroy(&world);
    return LOKA_OK;
}

/* Lets go of the terminal, and of any pipe that a script reads to its end. */
static void detach(const char *world)
{
    char *log = loka_heap_format("%s/logs/up.log", world);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int last_words = open(log, O_WRONLY | O_APPEND | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(last_words >= 0 ? last_words : nothing, STDERR_FILENO);
    close(last_words);
    close(nothing);
    free(log);
    setsid();
    if (write(READY_PIPE, "", 1) == 1)
        close(READY_PIPE);
}

static void on_ready(void *context, const char *link)
{
    const supervisor_options_t *options = context;
    fprintf(stderr, "The world is ready, and %s stops it. Open:\n",
            options->detaches ? "`loka down`" : "Ctrl-C");
    puts(link);
    fflush(stdout);
    if (options->detaches)
        detach(options->layout.world);
}

/* Nothing starts until the files are known to be sound and the port to be free. */
static loka_status_t supervise(run_t *run, supervisor_options_t *options)
{
    loka_arena_t *arena = &run->arena;
    layout_t *layout = &options->layout;
    if (run_word(run, 0))
        LOKA_TRY(data_locate_source(arena, run_word(run, 0), &options->source, &run->error));
    else
        LOKA_TRY(data_last_world(arena, &layout->world, &run->error));
    LOKA_TRY(data_prepare(arena, &run->error));

    signal(SIGUSR1, SIG_IGN); /* Whoever sees the lock may send these. */
    signal(SIGUSR2, SIG_IGN);
    LOKA_TRY(data_lock(arena, &run->error));
    unlink(data_path(arena, "cluster.json"));
    unlink(data_path(arena, "state.json"));
    if (options->source)
        LOKA_TRY(check_world(run));
    LOKA_TRY(layout_prepare(arena, layout, &run->error));
    if (options->source)
        LOKA_TRY(data_world(arena, options->source, &layout->world, &run->error));
    LOKA_TRY(data_set_last_world(arena, layout->world, &run->error));
    return supervisor_run(options, &run->error);
}

/* The child prints its own errors, until it is ready. */
static loka_status_t await_child(run_t *run, pid_t child, int ready_pipe)
{
    char byte;
    if (read(ready_pipe, &byte, 1) == 1)
        return LOKA_OK;
    int ending = 0;
    waitpid(child, &ending, 0);
    if (WIFSIGNALED(ending))
        return run_fail(run, "the cluster died while it started (%s)", strsignal(WTERMSIG(ending)));
    return run_fail_quietly(run);
}

loka_status_t act_up(run_t *run)
{
    supervisor_options_t options = { .detaches = run_option(run, "detach"),
                                     .on_ready = on_ready,
                                     .context = &options };
    LOKA_TRY(read_layout(run, &options.layout));
    if (!options.detaches)
        return supervise(run, &options);

    int ends[2];
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0)
        return run_fail(run, "cannot start a process: %s", strerror(errno));
    if (child > 0) {
        close(ends[1]);
        return await_child(run, child, ends[0]);
    }
    dup2(ends[1], READY_PIPE);
    fcntl(READY_PIPE, F_SETFD, FD_CLOEXEC);
    closefrom(READY_PIPE + 1);
    return supervise(run, &options);
}

loka_status_t act_down(run_t *run)
{
    if (data_holder())
        return supervisor_ask_to_stop(&run->error);
    fprintf(stderr, "No cluster is running in %s.\n", data_path(&run->arena, ""));
    return LOKA_OK;
}

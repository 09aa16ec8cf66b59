#include "process.h"

#include "base/log.h"
#include "base/memory.h"
#include "value/pack.h"

#include <limits.h>
#include <unistd.h>

enum { OUTPUT_MAX = 64 << 10 };

static const double retry_s = 5; /* For a program that cannot be run, or says that it cannot. */
static const double patience_s = 2;

process_t *process_new(const char *name, const loka_service_t *service, loka_courier_t *courier)
{
    process_t *process = LOKA_NEW(process_t);
    *process = (process_t){ loka_heap_text(name), .service = service, .courier = courier };
    return process;
}

void process_free(process_t *process)
{
    loka_value_free(&process->entry);
    loka_buffer_free(&process->output);
    free(process->name);
    free(process);
}

/* ---- Output, whose end is kept on the `output` shelf so that it outlives this node. ---- */

static void trim_output(loka_buffer_t *output)
{
    if (output->size <= OUTPUT_MAX)
        return;
    const uint8_t *end = output->data + output->size;
    const uint8_t *first = (const uint8_t *)memchr(end - OUTPUT_MAX, '\n', OUTPUT_MAX) + 1;
    output->size = (size_t)(end - first);
    memmove(output->data, first, output->size);
}

static void keep_line(process_t *process, const char *line)
{
    size_t before = process->output.size;
    loka_buffer_print(&process->output, "%s\n", line);
    process->output_end += (int64_t)(process->output.size - before);
    process->output_state = OUTPUT_NEW;
    if (process->output.size > 2 * (size_t)OUTPUT_MAX)
        trim_output(&process->output);
}

static void tell(process_t *process, loka_log_level_t level, char *news)
{
    char *line = loka_heap_format("loka: %s %s", process->name, news);
    loka_log_line(level, "the process %s %s", process->name, news);
    keep_line(process, line);
    free(line);
    free(news);
}

static void on_output_read(void *context, loka_value_t result, const loka_error_t *error)
{
    process_t *process = context;
    loka_slice_t text = loka_value_slice(loka_value_get(result, "text"));
    process->output.size = 0;
    loka_buffer_append(&process->output, text.data, text.size);
    process->output_end = loka_value_int(loka_value_get(result, "end"), 0);
    process->output_state = error ? OUTPUT_UNREAD : OUTPUT_KEPT;
}

static void on_output_stored(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)result;
    process_t *process = context;
    process->is_storing = false;
    if (error && process->child)
        process->output_state = OUTPUT_NEW;
}

static void store_output(process_t *process)
{
    trim_output(&process->output);
    loka_value_t kept =
        LOKA_MAP_OF({ "text", loka_bytes(process->output.data, process->output.size) },
                    { "end", loka_int(process->output_end) });
    process->output_state = OUTPUT_KEPT;
    process->is_storing = true;
    loka_courier_ask(process->courier, "/naming", "define",
                     LOKA_LIST_OF(LOKA_LIST_OF(
                         LOKA_LIST_OF(loka_text("output"), loka_text(process->name), kept))),
                     patience_s, on_output_stored, process);
}

/* ---- The child ---- */

static void on_line(void *context, loka_child_t *child, const char *line)
{
    (void)child;
    keep_line(context, line);
}

static void on_child_exit(void *context, loka_child_t *child, loka_child_exit_t ending)
{
    (void)child;
    process_t *process = context;
    double now_s = loka_clock_now().steady_s;
    loka_courier_set_time(process->courier, now_s);
    loka_courier_ask(process->courier, process->name, "module.ended", loka_void(), patience_s, NULL,
                     NULL);
    if (process->is_stopping)
        tell(process, LOKA_LOG_INFO, loka_heap_text("was stopped"));
    else
        tell(process, LOKA_LOG_WARNING,
             loka_heap_format("ended with %s %d, and starts again in %.2g s",
                              ending.signal ? "signal" : "status",
                              ending.signal ? ending.signal : ending.status,
                              ending.restarts ? ending.delay_s : retry_s));
    if (ending.restarts)
        return;
    process->start_at_s = process->is_stopping ? 0 : now_s + retry_s;
    process->is_stopping = false;
    loka_child_destroy(&process->child);
}

/* The build puts the Python package in python/, beside this program's bin/. */
static const char *python_path(loka_arena_t *arena, loka_value_t env)
{
    char program[PATH_MAX] = "";
    uv_exepath(program, &(size_t){ sizeof program });
    const char *others = loka_value_text(loka_value_get(env, "PYTHONPATH"), getenv("PYTHONPATH"));
    const char *name = strrchr(program, '/');
    return loka_arena_format(arena, "PYTHONPATH=%s%s%.*s/../python", others ? others : "",
                             others ? ":" : "", name ? (int)(name - program) : 0, program);
}

static const char **environment_of(loka_arena_t *arena, const process_t *process)
{
    loka_value_t env = loka_value_get(process->entry, "env");
    const char *own[] = {
        loka_arena_format(arena, "LOKA_MODULE=%s", process->name),
        loka_arena_format(arena, "LOKA_CLUSTER=%s", process->service->cluster.path),
        python_path(arena, env),
        "PYTHONUNBUFFERED=1",
    };
    const char **words = LOKA_ARENA_NEW(arena, const char *, LOKA_COUNT(own) + env.count + 1);
    memcpy((void *)words, (const void *)own, sizeof own);
    size_t count = LOKA_COUNT(own);
    for (size_t i = 0; env.type == LOKA_MAP && i < env.count; i++)
        if (strcmp(env.entries[i].key, "PYTHONPATH") != 0)
            words[count++] = loka_arena_format(arena, "%s=%s", env.entries[i].key,
                                               loka_value_text(env.entries[i].value, ""));
    words[count] = NULL;
    return words;
}

static const char **command_of(loka_arena_t *arena, const process_t *process)
{
    loka_value_t command = loka_value_get(process->entry, "command");
    size_t count = command.type == LOKA_LIST && command.count ? command.count : 1;
    const char **words = LOKA_ARENA_NEW(arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        words[i] = loka_value_text(loka_value_at(command, i), "");
    words[count] = NULL;
    return words;
}

static void start(process_t *process, double now_s)
{
    const char *folder = loka_value_text(loka_value_get(process->entry, "folder"), "");
    loka_arena_t arena = { 0 };
    loka_error_t error;
    process->child = loka_child_new(
        &(loka_child_options_t){
            .loop = process->service->loop,
            .arguments = command_of(&arena, process),
            .environment = environment_of(&arena, process),
            .folder = access(folder, X_OK) == 0 ? folder : NULL,
            .restarts_after_success = true,
            .on_line = on_line,
            .on_exit = on_child_exit,
            .context = process,
        },
        &error);
    loka_arena_free(&arena);
    if (process->child) {
        tell(process, LOKA_LOG_INFO, loka_heap_format("started on %s", process->service->slot));
        return;
    }
    tell(process, LOKA_LOG_WARNING, loka_heap_format("did not start: %s", error.message));
    process->start_at_s = now_s + retry_s;
}

void process_tend(process_t *process, bool is_wanted, double now_s)
{
    if (!is_wanted && process->child && !process->is_stopping) {
        process->is_stopping = true;
        loka_child_stop(process->child, PROCESS_GRACE_S);
    } else if (!is_wanted && process_is_idle(process)) {
        process->output_state = OUTPUT_UNREAD; /* Another node may add to it. */
    } else if (is_wanted && process->output_state == OUTPUT_UNREAD) {
        process->output_state = OUTPUT_READING;
        loka_courier_ask(process->courier, "/naming", "fetch",
                         LOKA_LIST_OF(loka_text("output"), loka_text(process->name)), patience_s,
                         on_output_read, process);
    } else if (is_wanted && !process->child && process->output_state != OUTPUT_READING &&
               now_s >= process->start_at_s) {
        start(process, now_s);
    }
    if (process->output_state == OUTPUT_NEW && !process->is_storing)
        store_output(process);
}

bool process_is_idle(const process_t *process)
{
    return !process->child && !process->is_storing &&
           (process->output_state == OUTPUT_UNREAD || process->output_state == OUTPUT_KEPT);
}

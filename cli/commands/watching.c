/* `loka watch`, `loka record` and `loka mark`. */
#include "bus/bus.h"
#include "commands/commands.h"
#include "recording/file.h"
#include "signals.h"
#include "value/event.h"
#include "world/files.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

static const double last_events_s = 2;

static void ignore(void *context, const loka_watched_t *event)
{
    (void)context, (void)event;
}

/* A node confirms a new watch after all that it has sent before. False when some node did not. */
static bool catch_up(loka_client_t *client)
{
    loka_client_set_timeout(client, last_events_s);
    loka_watch_t *watch =
        loka_watch_new(client, &(loka_watch_options_t){ "//", .on_event = ignore }, NULL);
    bool is_whole = watch;
    loka_watch_destroy(&watch);
    return is_whole;
}

static void follow_until_signalled(loka_client_t *client, FILE *out)
{
    while (fflush(out) == 0 && !ferror(out) && !signals_say_stop())
        loka_client_poll(client, SIGNALS_PATIENCE_S);
}

/* ---- watch ---- */

static void print_event(void *context, const loka_watched_t *event)
{
    (void)context;
    char *json = loka_watched_to_json(event);
    puts(json);
    free(json);
}

static void print_gap(void *context, const char *cause)
{
    (void)context;
    fprintf(stderr, "loka: events may be missing: %s\n", cause);
}

loka_status_t act_watch(run_t *run)
{
    LOKA_TRY(run_connect(run));
    loka_client_t *client = run->remote.client;
    loka_watch_options_t options = { run_word(run, 0), run_option(run, "poses"), print_event,
                                     print_gap };
    if (!loka_watch_new(client, &options, &run->error))
        return run->error.status;
    signals_catch();
    fputs("watching\n", stderr);
    follow_until_signalled(client, stdout);
    if (signals_say_stop())
        catch_up(client);
    return LOKA_OK;
}

/* ---- record ---- */

typedef struct {
    FILE *file;
    loka_time_t start;
    size_t entries, gaps;
} recorder_t;

/* Since 1970, to a microsecond. It never steps, whatever the wall clock does meanwhile. */
static double recorder_time(const recorder_t *recorder)
{
    double elapsed_s = loka_clock_now().steady_s - recorder->start.steady_s;
    return round((recorder->start.wall_s + elapsed_s) * 1e6) / 1e6;
}

static void record_event(void *context, const loka_watched_t *event)
{
    recorder_t *recorder = context;
    recording_write(recorder->file, &(recorded_t){ recorder_time(recorder), *event });
    recorder->entries++;
}

static void record_gap(void *context, const char *cause)
{
    recorder_t *recorder = context;
    recorded_t gap = recorded_gap(recorder_time(recorder), cause);
    recording_write(recorder->file, &gap);
    recorder->gaps++;
    print_gap(NULL, cause);
}

static loka_status_t record(run_t *run, recorder_t *recorder, const char *environment)
{
    loka_client_t *client = run->remote.client;
    const char *prefix = environment ? loka_arena_format(&run->arena, "%s/", environment) : "";
    loka_watch_options_t all = { prefix, true, record_event, record_gap, recorder };
    loka_watch_options_t marks = { LOKA_MARK_TOPIC, .on_event = record_event, .context = recorder };
    loka_watch_t *watch = loka_watch_new(client, &all, &run->error);
    loka_watch_t *marking =
        watch && environment ? loka_watch_new(client, &marks, &run->error) : NULL;
    bool has_started = environment ? marking : watch;
    if (has_started) {
        fflush(recorder->file);
        fputs("recording\n", stderr);
        follow_until_signalled(client, recorder->file);
        if (!catch_up(client))
            record_gap(recorder, "some node did not answer at the end");
        recording_write_end(recorder->file, recorder_time(recorder));
    }
    loka_watch_destroy(&watch);
    loka_watch_destroy(&marking);
    return has_started ? LOKA_OK : run->error.status;
}

loka_status_t act_record(run_t *run)
{
    const char *path = run_word(run, 0), *environment = run_option(run, "env");
    LOKA_TRY(run_connect(run));
    if (environment)
        LOKA_TRY(loka_remote_check_environment(&run->remote, environment));
    signals_catch();
    recorder_t recorder = { fopen(path, "wxe"), loka_clock_now() };
    if (!recorder.file)
        return errno == EEXIST
                   ? run_fail(run, "%s exists, and a recording never overwrites a file", path)
                   : loka_file_fail(&run->error, "write", path);

    recording_write_header(recorder.file, recorder_time(&recorder), environment);
    loka_status_t status = record(run, &recorder, environment);
    if (status != LOKA_OK)
        unlink(path);
    else if (fflush(recorder.file) != 0 || ferror(recorder.file) || fsync(fileno(recorder.file)))
        status = loka_file_fail(&run->error, "write", path);
    fclose(recorder.file);
    if (status == LOKA_OK)
        fprintf(stderr, "recorded %zu %s, with %zu %s\n", recorder.entries,
                plural(recorder.entries, "entry", "entries"), recorder.gaps,
                plural(recorder.gaps, "gap", "gaps"));
    return status;
}

loka_status_t act_mark(run_t *run)
{
    LOKA_TRY(run_connect(run));
    return loka_client_mark(run->remote.client, run_word(run, 0), &run->error);
}

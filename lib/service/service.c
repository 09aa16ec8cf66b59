#include "service/service.h"

#include "base/arena.h"
#include "base/memory.h"
#include "base/status.h"
#include "service/logging.h"
#include "value/check.h"

#include <inttypes.h>
#include <limits.h>
#include <sodium.h>
#include <sys/resource.h>
#include <unistd.h>

static const char loopback[] = "tcp://127.0.0.1:*";
static const int stop_signals[] = { SIGTERM, SIGINT };

typedef struct {
    loka_service_t service; /* First, so that a pointer to one is a pointer to the other. */
    loka_service_options_t options;
    const char *cluster_path, *listen, *publish, *advertise;
    long log_level, log_format;
    loka_machine_t machine;
    uv_loop_t loop;
    uv_signal_t signals[LOKA_COUNT(stop_signals)];
    loka_arena_t arena;
    bool running, stopped;
    int exit_status;
} shell_t;

/* Exits unless the service is to start. */
static void read_settings(shell_t *shell, int argc, char **argv)
{
    const loka_service_options_t *options = &shell->options;
    const loka_setting_t publish = { "publish", "ENDPOINT", "Where it publishes its streams",
                                     loopback, &shell->publish };
    const loka_setting_t common[] = {
        { "listen", "ENDPOINT", "Where it takes calls: tcp://ADDRESS:PORT or ipc://PATH",
          options->listen ? options->listen : loopback, &shell->listen },
        { "cluster", "FILE", "The cluster file; by default the one in $LOKA_DATA or ./.loka", NULL,
          &shell->cluster_path },
        { "slot", "NAME", "A lasting label; a new process in a slot replaces the old one at once",
          NULL, &shell->service.slot },
        { "advertise", "HOST", "How other hosts reach this one; by default its own name", NULL,
          &shell->advertise },
        { "log-level", "LEVEL", "debug, info, warning or error", "info",
          .number = &shell->log_level, .choices = loka_log_level_names },
        { "log-format", "FORMAT", "text or json", "text", .number = &shell->log_format,
          .choices = loka_log_format_names },
    };
    LOKA_ARRAY(loka_setting_t) all = { 0 };
    for (const loka_setting_t *own = options->settings; own && own->flag; own++)
        LOKA_PUSH(all, *own);
    if (options->publishes)
        LOKA_PUSH(all, publish);
    for (size_t i = 0; i < LOKA_COUNT(common); i++)
        LOKA_PUSH(all, common[i]);

    loka_error_t error;
    loka_program_t program = { options->name, options->summary, all.items, all.count };
    loka_settings_outcome_t outcome = loka_settings_read(&program, argc, argv, &error);
    int status = 0;
    if (outcome == LOKA_SETTINGS_WANT_HELP) {
        loka_settings_print_help(&program, stdout);
    } else if (outcome == LOKA_SETTINGS_WANT_VERSION) {
        printf("%s %s\n", options->name, LOKA_VERSION);
    } else if (outcome != LOKA_SETTINGS_READ) {
        fprintf(stderr, "%s: %s (see --help)\n", options->name, error.message);
        status = outcome == LOKA_SETTINGS_WRONG_USAGE ? LOKA_EXIT_USAGE : LOKA_EXIT_REFUSED;
    }
    free(all.items);
    if (outcome != LOKA_SETTINGS_READ) {
        free(shell);
        exit(status);
    }
}

static void on_signal(uv_signal_t *handle, int number)
{
    shell_t *shell = handle->data;
    loka_log_line(LOKA_LOG_INFO, "stopping on SIG%s", sigabbrev_np(number));
    if (!shell->options.on_signal) {
        loka_service_stop(&shell->service, 0);
        return;
    }
    if (shell->machine.set_time)
        shell->machine.set_time(shell->machine.context, loka_clock_now());
    shell->options.on_signal(shell->options.context);
}

static void prepare_process(shell_t *shell)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    signal(SIGPIPE, SIG_IGN);

    uv_loop_init(&shell->loop);
    for (size_t i = 0; i < LOKA_COUNT(stop_signals); i++) {
        uv_signal_init(&shell->loop, &shell->signals[i]);
        shell->signals[i].data = shell;
        uv_signal_start(&shell->signals[i], on_signal, stop_signals[i]);
    }
}

static void choose_names(shell_t *shell)
{
    loka_service_t *service = &shell->service;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    service->host =
        loka_arena_format(&shell->arena, "%s", shell->advertise ? shell->advertise : host);
    randombytes_buf(&service->seed, sizeof service->seed);
    if (!service->slot)
        service->slot =
            loka_arena_format(&shell->arena, "%s-%08" PRIx32 "%04" PRIx32, shell->options.name,
                              randombytes_random(), randombytes_uniform(1 << 16));
}

const char *loka_service_advertise(loka_service_t *service, const char *bound)
{
    static const char everywhere[] = "tcp://0.0.0.0:";
    shell_t *shell = (shell_t *)service;
    if (strncmp(bound, everywhere, sizeof everywhere - 1) != 0)
        return bound;
    return loka_arena_format(&shell->arena, "tcp://%s%s", service->host, strrchr(bound, ':'));
}

static bool open_bus(shell_t *shell, loka_error_t *error)
{
    loka_service_t *service = &shell->service;
    if (loka_cluster_file_read(shell->cluster_path, &service->cluster, error) != LOKA_OK)
        return false;
    service->bus = loka_bus_new(&(loka_bus_options_t){ .loop = service->loop,
                                                       .keys = service->cluster.keys,
                                                       .frame_max = shell->options.frame_max,
                                                       .admits = shell->options.admits,
                                                       .context = shell->options.context },
                                error);
    const char *bound =
        service->bus ? loka_bus_serve_calls(service->bus, shell->listen, error) : NULL;
    if (!bound)
        return false;
    service->network = loka_bus_network(service->bus);
    service->calls = loka_service_advertise(service, bound);
    if (!shell->publish)
        return true;
    bound = loka_bus_serve_streams(service->bus, shell->publish, error);
    service->stream = bound ? loka_service_advertise(service, bound) : NULL;
    return bound != NULL;
}

loka_service_t *loka_service_new(const loka_service_options_t *options, int argc, char **argv)
{
    shell_t *shell = LOKA_NEW(shell_t);
    loka_service_t *service = &shell->service;
    shell->options = *options;
    service->loop = &shell->loop;
    read_settings(shell, argc, argv);
    loka_logging_start(service->slot ? service->slot : options->name,
                       (loka_log_level_t)shell->log_level, (loka_log_format_t)shell->log_format);
    prepare_process(shell);
    choose_names(shell);

    loka_error_t error;
    if (!open_bus(shell, &error)) {
        loka_service_refuse(service, error.message);
        exit(loka_service_destroy(&service));
    }
    service->details = loka_value_clone(
        &shell->arena,
        LOKA_MAP_OF({ "pid", loka_int(getpid()) }, { "host", loka_text(service->host) },
                    { "slot", loka_text(service->slot) }, { "calls", loka_text(service->calls) },
                    { "stream", loka_text(service->stream) }));
    loka_log_line(LOKA_LOG_INFO, "%s %s takes calls on %s", options->name, LOKA_VERSION,
                  service->calls);
    return service;
}

void loka_service_run(loka_service_t *service, const loka_machine_t *machine)
{
    shell_t *shell = (shell_t *)service;
    if (shell->stopped)
        return;
    shell->machine = *machine;
    loka_bus_drive(service->bus, machine);
    shell->running = true;
    uv_run(service->loop, UV_RUN_DEFAULT);
    shell->running = false;
}

void loka_service_stop(loka_service_t *service, int exit_status)
{
    shell_t *shell = (shell_t *)service;
    if (shell->stopped)
        return;
    shell->stopped = true;
    shell->exit_status = exit_status;
    if (shell->running)
        uv_stop(service->loop);
}

void loka_service_refuse(loka_service_t *service, const char *reason)
{
    loka_log_line(LOKA_LOG_ERROR, "%s", reason);
    loka_service_stop(service, LOKA_EXIT_REFUSED);
}

int loka_service_destroy(loka_service_t **service)
{
    shell_t *shell = (shell_t *)*service;
    *service = NULL;
    /* Closing the handles restores the default action, under which one more would be fatal. */
    sigset_t late;
    sigemptyset(&late);
    for (size_t i = 0; i < LOKA_COUNT(stop_signals); i++)
        sigaddset(&late, stop_signals[i]);
    pthread_sigmask(SIG_BLOCK, &late, NULL);
    for (size_t i = 0; i < LOKA_COUNT(stop_signals); i++)
        uv_close((uv_handle_t *)&shell->signals[i], NULL);

    loka_bus_destroy(&shell->service.bus);
    uv_run(&shell->loop, UV_RUN_DEFAULT);
    uv_loop_close(&shell->loop);
    loka_cluster_file_free(&shell->service.cluster);
    loka_arena_free(&shell->arena);
    int status = shell->exit_status;
    free(shell);
    return status;
}

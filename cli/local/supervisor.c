/* The steps of starting and stopping read in order, and each wait among them runs the loop, so a
 * child that dies or a signal that comes is handled at any point. */
#include "local/supervisor.h"

#include "bus/bus.h"
#include "local/append_log.h"
#include "local/data.h"
#include "local/redis.h"
#include "members.h"
#include "service/child.h"
#include "service/log_file.h"
#include "tokens.h"
#include "world/files.h"
#include "world/world.h"

#include <time.h>
#include <unistd.h>

enum {
    STARTING_TICK_MS = 10,
    SERVING_TICK_MS = 100,
    LOG_SIZE_MAX = 8 << 20,
    EARLY_DEATHS_MAX = 6, /* Of one service, before the cluster is ready. */
};

static const double grace_s = 30;        /* From SIGTERM to SIGKILL. */
static const double drain_grace_s = 600; /* The same for a node that hands its entities over. */
static const double status_timeout_s = 0.5, token_timeout_s = 10;
static const double stall_s =
    120; /* With no change to the table, after which a start has failed. */

static const int signal_numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2 };

typedef struct supervisor supervisor_t;

typedef struct {
    supervisor_t *supervisor;
    loka_child_t *child; /* NULL while the slot is free. */
    role_t role;
    char name[16];
    int early_deaths;
    bool is_stopping, has_succeeded;
} slot_t;

struct supervisor {
    supervisor_options_t options;
    loka_error_t *error;
    loka_status_t failure;
    uv_loop_t loop;
    uv_timer_t tick;
    uv_signal_t signals[LOKA_COUNT(signal_numbers)];
    loka_arena_t scratch; /* Lasts until the next wait. */
    loka_log_file_t *log;
    slot_t slots[ROLE_COUNT][NODES_MAX];
    int starts, stated_redis_pid;
    char *replaced; /* Where the last restore put the old data. */
    uint64_t applied_stamp;
    bool is_ready, wants_stop, wants_restart, wants_scale;
};

static bool has_terminal(const supervisor_t *self)
{
    return !self->options.detaches || !self->starts;
}

/* To the terminal, while there is one, and to the log. */
LOKA_PRINTF(2) static void say(supervisor_t *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = loka_arena_vformat(&self->scratch, format, arguments);
    va_end(arguments);
    struct timespec now;
    struct tm parts;
    char time[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(time, sizeof time, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    loka_log_file_write(self->log,
                        loka_slice_of(loka_arena_format(&self->scratch, "%s.%03ldZ info    up: %s",
                                                        time, now.tv_nsec / 1000000, message)));
    if (has_terminal(self) && self->failure == LOKA_OK) /* The caller prints a failure. */
        fprintf(stderr, "%s\n", message);
}

static void write_state(supervisor_t *self)
{
    const slot_t *redis = self->slots[ROLE_REDIS];
    self->stated_redis_pid = redis->child ? loka_child_pid(redis->child) : 0;
    char *json = loka_value_to_json(LOKA_MAP_OF(
        { "pid", loka_int(getpid()) }, { "starts", loka_int(self->starts) },
        { "redis_pid", self->stated_redis_pid ? loka_int(self->stated_redis_pid) : loka_void() },
        { "redis_socket", loka_text(redis_socket(&self->scratch, self->options.layout.sockets)) },
        { "replaced", loka_text(self->replaced) }));
    loka_file_write(data_path(&self->scratch, "state.json"), loka_slice_of(json), NULL);
    free(json);
}

/* Runs the loop until the next tick or event. Fails once starting should be given up. */
static loka_status_t wait_a_moment(supervisor_t *self)
{
    loka_arena_reset(&self->scratch);
    uv_run(&self->loop, UV_RUN_ONCE);
    const loka_child_t *redis = self->slots[ROLE_REDIS]->child;
    if (redis && loka_child_pid(redis) != self->stated_redis_pid)
        write_state(self);
    if (self->failure == LOKA_OK && self->wants_stop)
        return loka_error_set(self->error, LOKA_FAILED, "stopped before the world was ready");
    return self->failure;
}

/* ---- Children ---- */

static loka_status_t mend_redis(supervisor_t *self, loka_error_t *error)
{
    size_t cut_size;
    LOKA_TRY(append_log_mend(&self->scratch,
                             redis_folder(&self->scratch, self->options.layout.world), &cut_size,
                             error));
    if (cut_size)
        say(self, "Cut a torn end of %zu bytes off Redis's log.", cut_size);
    return LOKA_OK;
}

static void on_line(void *context, loka_child_t *child, const char *line)
{
    (void)child;
    const slot_t *slot = context;
    const char *level = strchr(line, ' ');
    if (slot->role == ROLE_APPLY)
        say(slot->supervisor, "%s", line);
    else if (has_terminal(slot->supervisor) && slot->supervisor->is_ready && level &&
             !strncmp(level, " error ", strlen(" error ")))
        fprintf(stderr, "%s\n", level + strlen(" error") + strspn(level + strlen(" error"), " "));
}

static void report_death(supervisor_t *self, slot_t *slot, loka_child_exit_t ending)
{
    const char *how =
        ending.signal ? loka_arena_format(&self->scratch, "died (%s)", strsignal(ending.signal))
                      : loka_arena_format(&self->scratch, "exited with status %d", ending.status);
    if (!self->is_ready && self->failure == LOKA_OK &&
        (!ending.restarts || ++slot->early_deaths == EARLY_DEATHS_MAX))
        self->failure = loka_error_set(self->error, LOKA_FAILED, "%s %s, saying: %s", slot->name,
                                       how, loka_child_last_line(slot->child));
    if (ending.restarts)
        say(self, "%s %s; it starts again in %.2g s. See `loka logs %s`.", slot->name, how,
            ending.delay_s, slot->name);
    else
        say(self, "%s %s, and cannot start: %s", slot->name, how,
            loka_child_last_line(slot->child));
    loka_error_t error;
    if (slot->role == ROLE_REDIS && mend_redis(self, &error) != LOKA_OK)
        say(self, "%s", error.message);
}

static void on_child_exit(void *context, loka_child_t *child, loka_child_exit_t ending)
{
    (void)child;
    slot_t *slot = context;
    slot->has_succeeded = !ending.signal && !ending.status;
    bool is_drained = slot->role == ROLE_NODE && slot->has_succeeded;
    if (slot->role != ROLE_APPLY && !slot->is_stopping && !is_drained)
        report_death(slot->supervisor, slot, ending);
    else if (slot->is_stopping && ending.signal == SIGKILL)
        say(slot->supervisor, "%s did not stop in time, and was killed.", slot->name);
    else if (is_drained && slot->supervisor->is_ready)
        say(slot->supervisor, "%s has left.", slot->name);
    if (slot->role == ROLE_APPLY && (ending.signal == SIGKILL || ending.signal == SIGTERM))
        slot->supervisor->applied_stamp = 0; /* The files were not at fault, so it runs again. */
    else if (slot->role == ROLE_APPLY && ending.signal)
        say(slot->supervisor, "Applying the world's files died (%s).", strsignal(ending.signal));
    if (slot->role == ROLE_APPLY || !ending.restarts)
        loka_child_destroy(&slot->child);
}

static loka_status_t start(supervisor_t *self, role_t role, size_t index, loka_error_t *error)
{
    loka_arena_t *arena = &self->scratch;
    const layout_t *layout = &self->options.layout;
    slot_t *slot = &self->slots[role][index];
    *slot = (slot_t){ self, .role = role };
    snprintf(slot->name, sizeof slot->name, "%s", slot_name(arena, role, index));
    slot->child = loka_child_new(
        &(loka_child_options_t){
            .loop = &self->loop,
            .arguments = slot_command(arena, layout, role, index, self->options.source),
            .log_path = role == ROLE_APPLY
                            ? NULL
                            : loka_arena_format(arena, "%s/logs/%s.log", layout->world, slot->name),
            .restarts_after_success = role != ROLE_NODE && role != ROLE_APPLY,
            .on_line = on_line,
            .on_exit = on_child_exit,
            .context = slot,
        },
        error);
    return slot->child ? LOKA_OK : LOKA_FAILED;
}

static void stop(slot_t *slot, double patience_s)
{
    slot->is_stopping = true;
    loka_child_stop(slot->child, patience_s);
}

/* Those that are not on their way out. */
static long count_staying(const supervisor_t *self, role_t role)
{
    long count = 0;
    for (size_t i = 0; i < NODES_MAX; i++)
        count += self->slots[role][i].child && !self->slots[role][i].is_stopping;
    return count;
}

/* Fills the first free slots, or empties the last. */
static loka_status_t scale(supervisor_t *self, role_t role, long wanted, loka_error_t *error)
{
    slot_t *slots = self->slots[role];
    for (size_t i = 0; i < NODES_MAX && count_staying(self, role) < wanted; i++)
        if (!slots[i].child)
            LOKA_TRY(start(self, role, i, error));
    for (size_t i = NODES_MAX; i-- > 0 && count_staying(self, role) > wanted;)
        if (slots[i].child && !slots[i].is_stopping)
            stop(&slots[i], drain_grace_s);
    return LOKA_OK;
}

/* All the nodes get SIGTERM together, so that none hands its entities to another that is leaving.
 */
static void stop_all(supervisor_t *self)
{
    self->is_ready = false;
    const loka_child_t *redis = self->slots[ROLE_REDIS]->child;
    if (redis && loka_child_pid(redis)) /* The others cannot leave while it is paused. */
        kill(loka_child_pid(redis), SIGCONT);
    for (role_t role = ROLE_COUNT; role-- > 0;) {
        slot_t *slots = self->slots[role];
        for (size_t i = 0; i < NODES_MAX; i++)
            if (slots[i].child)
                stop(&slots[i], grace_s);
        for (size_t i = 0; i < NODES_MAX; i++)
            while (slots[i].child)
                uv_run(&self->loop, UV_RUN_ONCE);
    }
}

/* ---- Starting ---- */

static loka_status_t start_redis(supervisor_t *self)
{
    const layout_t *layout = &self->options.layout;
    const char *kept;
    LOKA_TRY(redis_adopt_data(&self->scratch, layout->world, &kept, self->error));
    free(self->replaced);
    self->replaced = kept ? loka_heap_text(kept) : NULL;
    LOKA_TRY(loka_folder_make(redis_folder(&self->scratch, layout->world), self->error));
    LOKA_TRY(mend_redis(self, self->error));
    LOKA_TRY(start(self, ROLE_REDIS, 0, self->error));
    while (!redis_answers(redis_socket(&self->scratch, layout->sockets)))
        LOKA_TRY(wait_a_moment(self));
    return LOKA_OK;
}

/* Members of an earlier run stay listed until they are fenced, so these are matched by process. */
static bool have_joined(supervisor_t *self, loka_value_t status, role_t role, const char *kind)
{
    loka_value_t members = members_of_kind(&self->scratch, status, kind);
    long ours = 0;
    LOKA_EACH (member, members)
        for (const slot_t *slot = self->slots[role]; slot < self->slots[role] + NODES_MAX; slot++)
            ours += slot->child && loka_child_pid(slot->child) ==
                                       loka_value_int(loka_value_get(*member, "pid"), -1);
    return ours == count_staying(self, role) && ours == members.count;
}

/* `*status` lasts until the next wait. */
static loka_status_t await_cluster(supervisor_t *self, loka_client_t *client, loka_value_t *status)
{
    loka_remote_t remote = { client, &self->scratch, &(loka_error_t){ 0 } };
    int64_t version = -1;
    loka_client_set_timeout(client, status_timeout_s);
    for (double changed_s = loka_clock_now().steady_s;
         loka_clock_now().steady_s - changed_s < stall_s;) {
        LOKA_TRY(wait_a_moment(self));
        if (loka_remote_ask(&remote, "/naming", "status", loka_void(), status) != LOKA_OK)
            continue;
        if (have_joined(self, *status, ROLE_NAMING, "naming") &&
            have_joined(self, *status, ROLE_NODE, "node") &&
            have_joined(self, *status, ROLE_BRIDGE, "bridge") &&
            members_are_balanced(&self->scratch, *status, (size_t)count_staying(self, ROLE_NODE)))
            return LOKA_OK;
        int64_t latest = loka_value_int(loka_value_get(*status, "version"), 0);
        changed_s = latest == version ? changed_s : loka_clock_now().steady_s;
        version = latest;
    }
    return loka_error_set(self->error, LOKA_FAILED,
                          "the cluster has made no progress for %g s; see `loka logs`", stall_s);
}

static loka_status_t start_applying(supervisor_t *self, loka_error_t *error)
{
    self->applied_stamp = loka_world_stamp(self->options.source);
    return start(self, ROLE_APPLY, 0, error);
}

static loka_status_t apply_world(supervisor_t *self)
{
    const slot_t *slot = self->slots[ROLE_APPLY];
    LOKA_TRY(start_applying(self, self->error));
    while (slot->child)
        LOKA_TRY(wait_a_moment(self));
    if (slot->has_succeeded)
        return LOKA_OK;
    return loka_error_set(
        self->error, LOKA_FAILED,
        "the world's files could not be applied; `loka up`, with no world, starts it as stored");
}

/* The same visitor's token as last time, unless that has been revoked. */
static loka_status_t find_token(supervisor_t *self, loka_client_t *client,
                                char token[LOKA_TOKEN_SIZE])
{
    loka_remote_t remote = { client, &self->scratch, self->error };
    const char *path = loka_arena_format(&self->scratch, "%s/token", self->options.layout.world);
    loka_slice_t kept = { "" };
    loka_value_t grant;
    loka_file_read(&self->scratch, path, LOKA_TOKEN_SIZE, &kept, NULL);
    snprintf(token, LOKA_TOKEN_SIZE, "%s", (const char *)kept.data);
    loka_client_set_timeout(client, token_timeout_s);
    LOKA_TRY(token_look_up(&remote, token, &grant));
    if (grant.type != LOKA_VOID)
        return LOKA_OK;
    LOKA_TRY(token_issue(&remote, &(grant_t){ "visitor" }, token));
    return loka_file_write(path, loka_slice_of(token), self->error);
}

static loka_status_t open_world(supervisor_t *self, loka_client_t *client)
{
    loka_value_t status = loka_void();
    char token[LOKA_TOKEN_SIZE];
    LOKA_TRY(await_cluster(self, client, &status));
    if (self->options.source && !self->starts)
        LOKA_TRY(apply_world(self));
    LOKA_TRY(find_token(self, client, token));
    LOKA_TRY(await_cluster(self, client, &status));

    self->is_ready = true;
    self->starts++;
    write_state(self);
    if (self->starts == 1)
        self->options.on_ready(
            self->options.context,
            token_link(&self->scratch, members_url(&self->scratch, status), token));
    return LOKA_OK;
}

static loka_status_t start_all(supervisor_t *self)
{
    const layout_t *layout = &self->options.layout;
    LOKA_TRY(start_redis(self));
    LOKA_TRY(layout_write_cluster_file(&self->scratch, layout, self->error));
    LOKA_TRY(scale(self, ROLE_NAMING, layout->naming_count, self->error));
    LOKA_TRY(scale(self, ROLE_NODE, layout->node_count, self->error));
    LOKA_TRY(scale(self, ROLE_BRIDGE, 1, self->error));
    loka_client_t *client = loka_client_new(
        &(loka_client_options_t){ data_path(&self->scratch, "cluster.json") }, self->error);
    if (!client)
        return LOKA_FAILED;
    loka_status_t status = open_world(self, client);
    loka_client_destroy(&client);
    return status;
}

/* ---- Serving ---- */

static void follow_scale(supervisor_t *self)
{
    loka_slice_t text = { "" };
    loka_error_t error;
    loka_file_read(&self->scratch, data_path(&self->scratch, "nodes"), LOKA_NAME_MAX, &text, NULL);
    long wanted = strtol(text.data, NULL, 10);
    self->wants_scale = false;
    if (wanted < 1 || wanted > NODES_MAX)
        return;
    self->options.layout.node_count = wanted;
    if (scale(self, ROLE_NODE, wanted, &error) != LOKA_OK)
        say(self, "%s", error.message);
}

/* An edit is applied once the files have stayed the same for a tick, so that a save is whole. */
static void follow_edits(supervisor_t *self, uint64_t *seen)
{
    uint64_t before = *seen;
    loka_error_t error;
    *seen = loka_world_stamp(self->options.source);
    if (*seen == before && *seen != self->applied_stamp && !self->slots[ROLE_APPLY]->child &&
        start_applying(self, &error) != LOKA_OK)
        say(self, "%s", error.message);
}

static void serve(supervisor_t *self)
{
    uint64_t seen = self->applied_stamp, looked_ms = 0;
    uv_timer_set_repeat(&self->tick, SERVING_TICK_MS);
    while (wait_a_moment(self) == LOKA_OK && !self->wants_restart) {
        if (self->wants_scale)
            follow_scale(self);
        if (self->options.source && uv_now(&self->loop) - looked_ms >= SERVING_TICK_MS) {
            looked_ms = uv_now(&self->loop);
            follow_edits(self, &seen);
        }
    }
    uv_timer_set_repeat(&self->tick, STARTING_TICK_MS);
    say(self, self->wants_stop ? "Stopping." : "Starting again with restored data.");
}

static void on_signal(uv_signal_t *handle, int number)
{
    supervisor_t *self = handle->loop->data;
    *(number == SIGUSR1   ? &self->wants_scale
      : number == SIGUSR2 ? &self->wants_restart
                          : &self->wants_stop) = true;
}

static void on_tick(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

static void open_loop(supervisor_t *self)
{
    uv_loop_init(&self->loop);
    self->loop.data = self;
    uv_timer_init(&self->loop, &self->tick);
    uv_timer_start(&self->tick, on_tick, STARTING_TICK_MS, STARTING_TICK_MS);
    for (size_t i = 0; i < LOKA_COUNT(signal_numbers); i++) {
        struct sigaction inherited;
        sigaction(signal_numbers[i], NULL, &inherited);
        uv_signal_init(&self->loop, &self->signals[i]);
        if (signal_numbers[i] != SIGHUP || inherited.sa_handler != SIG_IGN) /* Under nohup. */
            uv_signal_start(&self->signals[i], on_signal, signal_numbers[i]);
    }
    signal(SIGPIPE, SIG_IGN);
}

static void close_loop(supervisor_t *self)
{
    uv_close((uv_handle_t *)&self->tick, NULL);
    for (size_t i = 0; i < LOKA_COUNT(self->signals); i++)
        uv_close((uv_handle_t *)&self->signals[i], NULL);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    uv_loop_close(&self->loop);
}

loka_status_t supervisor_run(const supervisor_options_t *options, loka_error_t *error)
{
    supervisor_t *self = LOKA_NEW(supervisor_t);
    self->options = *options;
    self->error = error;
    self->log = loka_log_file_new(
        loka_arena_format(&self->scratch, "%s/logs/up.log", options->layout.world), LOG_SIZE_MAX,
        error);
    loka_status_t status = self->log ? LOKA_OK : LOKA_FAILED;
    open_loop(self);
    while (status == LOKA_OK && !self->wants_stop) {
        self->wants_restart = false;
        self->failure = status = start_all(self);
        if (status == LOKA_OK)
            serve(self);
        else
            say(self, "%s", error->message);
        stop_all(self);
    }
    unlink(data_path(&self->scratch, "cluster.json"));
    unlink(data_path(&self->scratch, "state.json"));
    close_loop(self);
    loka_log_file_destroy(&self->log);
    loka_arena_free(&self->scratch);
    free(self->replaced);
    free(self);
    return status;
}

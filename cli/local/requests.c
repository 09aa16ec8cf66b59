/* Other commands' side of the supervisor: they signal it, and read what it writes. */
#include "command.h"
#include "local/data.h"
#include "local/supervisor.h"
#include "value/check.h"
#include "world/files.h"

#include <errno.h>
#include <signal.h>

enum { STATE_SIZE_MAX = 1 << 20 };

static const double poll_every_s = 0.01;

loka_value_t supervisor_state(loka_arena_t *arena)
{
    loka_slice_t json;
    loka_value_t parsed = loka_void();
    if (loka_file_read(arena, data_path(arena, "state.json"), STATE_SIZE_MAX, &json, NULL) ==
        LOKA_OK)
        loka_value_from_json(json.data, json.size, &parsed, NULL);
    bool is_current = loka_value_int(loka_value_get(parsed, "pid"), -1) == data_holder();
    loka_value_t state = is_current ? loka_value_clone(arena, parsed) : loka_void();
    loka_value_free(&parsed);
    return state;
}

static loka_status_t send_signal(int pid, int number, loka_error_t *error)
{
    if (pid <= 0)
        return loka_error_set(error, LOKA_UNAVAILABLE,
                              "no cluster that `loka up` started is running");
    if (kill(pid, number) != 0 && errno != ESRCH)
        return loka_error_set(error, LOKA_FAILED, "cannot signal process %d: %s", pid,
                              strerror(errno));
    kill(pid, SIGCONT); /* It may have been suspended with Ctrl-Z. */
    return LOKA_OK;
}

loka_status_t supervisor_ask_to_scale(loka_arena_t *arena, long node_count, loka_error_t *error)
{
    LOKA_TRY(loka_file_write(data_path(arena, "nodes"),
                             loka_slice_of(loka_arena_format(arena, "%ld\n", node_count)), error));
    return send_signal(data_holder(), SIGUSR1, error);
}

void supervisor_remind_to_scale(void)
{
    send_signal(data_holder(), SIGUSR1, NULL);
}

/* How many times the cluster has become ready; -1 once its supervisor has gone. */
static int64_t count_starts(void)
{
    loka_arena_t arena = { 0 };
    int64_t starts =
        loka_value_int(loka_value_get(supervisor_state(&arena), "starts"), data_holder() ? 0 : -1);
    loka_arena_free(&arena);
    return starts;
}

loka_status_t supervisor_ask_to_restart(loka_error_t *error)
{
    int64_t before, starts;
    while ((before = count_starts()) == 0)
        pause_for(poll_every_s);
    LOKA_TRY(send_signal(data_holder(), SIGUSR2, error));
    while ((starts = count_starts()) == before)
        pause_for(poll_every_s);
    if (starts < 0)
        return loka_error_set(error, LOKA_FAILED,
                              "the cluster did not start again; `loka logs up` says why");
    return LOKA_OK;
}

loka_status_t supervisor_ask_to_stop(loka_error_t *error)
{
    int pid = data_holder();
    LOKA_TRY(send_signal(pid, SIGTERM, error));
    while (data_holder() == pid)
        pause_for(poll_every_s);
    return LOKA_OK;
}

/* `loka reset`, for programs. */
#include "base/status.h"
#include "stock.h"
#include "world/apply.h"

static loka_status_t read_world(const loka_remote_t *remote, const char *path, loka_world_t **world)
{
    loka_world_options_t options = { path, loka_stock };
    LOKA_TRY(loka_remote_read(remote, "component", &options.compiled));
    loka_buffer_t faults = { 0 };
    *world = loka_world_read(&options, &faults);
    if (!*world)
        loka_error_set(remote->error, LOKA_BAD_ARGUMENT, "%.*s", (int)faults.size - 1,
                       (const char *)faults.data);
    loka_buffer_free(&faults);
    return *world ? LOKA_OK : LOKA_BAD_ARGUMENT;
}

loka_status_t loka_client_reset(loka_client_t *client, const char *environment, const char *path,
                                loka_error_t *error)
{
    loka_arena_t arena = { 0 };
    loka_error_t cause = { LOKA_OK };
    loka_remote_t remote = { client, &arena, &cause };
    loka_tally_t tally = { 0 };
    loka_world_t *world = NULL;
    loka_status_t status = path ? read_world(&remote, path, &world) : LOKA_OK;
    if (status == LOKA_OK)
        status = loka_world_reset(world, environment, &remote, &tally);
    if (status != LOKA_OK)
        loka_error_set(error, status, "%s%s%s", cause.message, tally.notes.size ? "\n" : "",
                       tally.notes.size ? (const char *)tally.notes.data : "");
    loka_world_destroy(&world);
    loka_buffer_free(&tally.notes);
    loka_arena_free(&arena);
    return status;
}

#include "local/redis.h"

#include "base/status.h"
#include "world/files.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    PING_PATIENCE_S = 1,
    SNAPSHOT_PATIENCE_S = 30
}; /* Redis sends a newline a second meanwhile. */

const char *redis_folder(loka_arena_t *arena, const char *world)
{
    return loka_arena_format(arena, "%s/redis", world);
}

const char *redis_socket(loka_arena_t *arena, const char *sockets)
{
    return loka_arena_format(arena, "%s/redis", sockets);
}

const char *const *redis_command(loka_arena_t *arena, const char *world, const char *socket_path)
{
    /* clang-format off */
    const char *words[] = {
        "redis-server",
        "--dir", redis_folder(arena, world),
        "--port", "0",
        "--unixsocket", socket_path,
        "--unixsocketperm", "600",
        "--appendonly", "yes",
        "--appendfsync", "always",
        "--maxmemory-policy", "noeviction",
        "--save", "",
        NULL,
    };
    /* clang-format on */
    return (const char *const *)loka_arena_copy(arena, (const void *)words, sizeof words);
}

/* Sends one command, and returns the stream that its reply comes on. */
static FILE *request(const char *socket_path, const char *command, int patience_s)
{
    struct sockaddr_un address = { AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s", socket_path);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return NULL;
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ patience_s },
               sizeof(struct timeval));
    if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0 &&
        send(connection, command, strlen(command), MSG_NOSIGNAL) > 0)
        return fdopen(connection, "r");
    close(connection);
    return NULL;
}

bool redis_answers(const char *socket_path)
{
    FILE *reply = request(socket_path, "PING\r\n", PING_PATIENCE_S);
    if (!reply)
        return false;
    bool is_ready = fgetc(reply) == '+';
    fclose(reply);
    return is_ready;
}

/* SYNC is how a replica starts, and how `redis-cli --rdb` works. hiredis would hold the whole
 * snapshot in memory, and expect an ending that it does not have. */
FILE *redis_open_snapshot(const char *socket_path, size_t *size, loka_error_t *error)
{
    FILE *reply = request(socket_path, "SYNC\r\n", SNAPSHOT_PATIENCE_S);
    if (!reply) {
        loka_file_fail(error, "reach Redis at", socket_path);
        return NULL;
    }
    char line[256] = "\n";
    while (*line == '\n')
        if (!fgets(line, sizeof line, reply))
            *line = 0;
    if (*line == '$') {
        *size = strtoull(line + 1, NULL, 10);
        return reply;
    }
    line[strcspn(line, "\r\n")] = 0;
    loka_error_set(error, LOKA_FAILED, "Redis gave no snapshot: %s",
                   *line ? line : "it stopped answering; see `loka logs redis`");
    fclose(reply);
    return NULL;
}

/* ---- Replacing the data ---- */

static const char *draft_folder(loka_arena_t *arena, const char *world)
{
    return loka_arena_format(arena, "%s/draft", world);
}

static const char *offered_folder(loka_arena_t *arena, const char *world)
{
    return loka_arena_format(arena, "%s/offered", world);
}

void redis_discard_draft(loka_arena_t *arena, const char *world)
{
    loka_folder_remove(draft_folder(arena, world));
}

/* Redis takes a snapshot as the base of its log when a manifest names it so. */
loka_status_t redis_draft_data(loka_arena_t *arena, const char *world, const char **snapshot_path,
                               loka_error_t *error)
{
    const char *folder = loka_arena_format(arena, "%s/appendonlydir", draft_folder(arena, world));
    *snapshot_path = loka_arena_format(arena, "%s/appendonly.aof.1.base.rdb", folder);
    redis_discard_draft(arena, world);
    LOKA_TRY(loka_folder_make(folder, error));
    return loka_file_write(loka_arena_format(arena, "%s/appendonly.aof.manifest", folder),
                           loka_slice_of("file appendonly.aof.1.base.rdb seq 1 type b\n"), error);
}

static loka_status_t move(const char *from, const char *to, loka_error_t *error)
{
    if (rename(from, to) != 0)
        return loka_file_fail(error, "move", from);
    loka_file_sync_name(to);
    return LOKA_OK;
}

loka_status_t redis_offer_data(loka_arena_t *arena, const char *world, loka_error_t *error)
{
    return move(draft_folder(arena, world), offered_folder(arena, world), error);
}

loka_status_t redis_adopt_data(loka_arena_t *arena, const char *world, const char **kept,
                               loka_error_t *error)
{
    *kept = NULL;
    const char *folder = redis_folder(arena, world);
    if (!loka_is_folder(offered_folder(arena, world)))
        return LOKA_OK;
    if (loka_is_folder(folder)) {
        for (int number = 1; !*kept || loka_is_folder(*kept); number++)
            *kept = loka_arena_format(arena, "%s-replaced-%d", folder, number);
        LOKA_TRY(move(folder, *kept, error));
    }
    return move(offered_folder(arena, world), folder, error);
}

#include "local/data.h"

#include "base/status.h"
#include "base/text.h"
#include "world/files.h"
#include "world/world.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { SOCKET_NAME_MAX = 24 };

const char *data_path(loka_arena_t *arena, const char *name)
{
    const char *folder = getenv("LOKA_DATA");
    folder = folder && *folder ? folder : ".loka";
    char found[PATH_MAX] = "";
    if (realpath(folder, found))
        folder = found;
    return loka_arena_format(arena, "%s%s%s", folder, *name ? "/" : "", name);
}

loka_status_t data_prepare(loka_arena_t *arena, loka_error_t *error)
{
    /* $LOKA_DATA may be a folder that holds other things, so only Loka's own parts are closed. */
    static const char *const parts[] = { "sockets", "worlds", "cache" };
    bool is_new = !loka_is_folder(data_path(arena, ""));
    LOKA_TRY(loka_folder_make(data_path(arena, ""), error));
    if (is_new) /* It will hold keys, and it often lies in a repository. */
        LOKA_TRY(loka_file_write(data_path(arena, ".gitignore"), loka_slice_of("*\n"), error));
    if (!*loka_folder_list(arena, data_path(arena, "")))
        chmod(data_path(arena, ""), 0700);
    for (size_t i = 0; i < LOKA_COUNT(parts); i++) {
        const char *path = data_path(arena, parts[i]);
        LOKA_TRY(loka_folder_make(path, error));
        if (chmod(path, 0700) != 0)
            return loka_file_fail(error, "keep other users out of", path);
    }
    return LOKA_OK;
}

/* A socket's address has room for 107 bytes. /proc gives any open folder a short name, which only
 * its user can follow and which leaves nothing behind. */
const char *data_sockets(loka_arena_t *arena)
{
    const char *path = data_path(arena, "sockets");
    if (strlen(path) + SOCKET_NAME_MAX < sizeof((struct sockaddr_un){ 0 }).sun_path &&
        loka_text_is_valid(loka_slice_of(path)))
        return path;
    return loka_arena_format(arena, "/proc/%d/fd/%d", getpid(), open(path, O_PATH | O_CLOEXEC));
}

/* ---- Locks. fcntl's can be asked who holds them, which flock's cannot. ---- */

loka_status_t data_lock(loka_arena_t *arena, loka_error_t *error)
{
    const char *path = data_path(arena, "lock");
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file >= 0 && fcntl(file, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0)
        return LOKA_OK;
    if (file < 0 || (errno != EAGAIN && errno != EACCES))
        return loka_file_fail(error, "lock", path);
    close(file);
    return loka_error_set(error, LOKA_BUSY,
                          "a cluster is already running in %s (process %d); `loka down` stops it",
                          data_path(arena, ""), data_holder());
}

int data_holder(void)
{
    loka_arena_t arena = { 0 };
    int file = open(data_path(&arena, "lock"), O_RDONLY | O_CLOEXEC);
    loka_arena_free(&arena);
    if (file < 0)
        return 0;
    struct flock lock = { .l_type = F_WRLCK };
    bool is_held = fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(file);
    return is_held && lock.l_pid > 0 ? lock.l_pid : 0;
}

loka_status_t data_require_cluster(loka_arena_t *arena, loka_error_t *error)
{
    /* A cluster file with no lock beside it was not written by `loka up`. */
    bool is_foreign = access(data_path(arena, "lock"), F_OK) != 0;
    if (access(data_path(arena, "cluster.json"), F_OK) == 0 && (is_foreign || data_holder()))
        return LOKA_OK;
    return loka_error_set(error, LOKA_UNAVAILABLE,
                          "no cluster is running in %s; `loka up WORLD` starts one",
                          data_path(arena, ""));
}

bool data_has_cluster_file(const char *path)
{
    loka_arena_t arena = { 0 };
    char folder[PATH_MAX];
    bool is_own = !strcmp(basename(path), "cluster.json") &&
                  realpath(loka_folder_of(&arena, path), folder) &&
                  !strcmp(folder, data_path(&arena, ""));
    loka_arena_free(&arena);
    return is_own;
}

int data_take_turn(loka_arena_t *arena)
{
    int file = open(data_path(arena, "turn"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file >= 0)
        flock(file, LOCK_EX);
    return file;
}

/* ---- Worlds ---- */

static const char *read_note(loka_arena_t *arena, const char *folder, const char *name)
{
    loka_slice_t text = { "" };
    loka_file_read(arena, loka_arena_format(arena, "%s/%s", folder, name), PATH_MAX, &text, NULL);
    return text.data;
}

static loka_status_t write_note(loka_arena_t *arena, const char *folder, const char *name,
                                const char *text, loka_error_t *error)
{
    if (!strcmp(read_note(arena, folder, name), text))
        return LOKA_OK;
    return loka_file_write(loka_arena_format(arena, "%s/%s", folder, name), loka_slice_of(text),
                           error);
}

const char *data_world_source(loka_arena_t *arena, const char *folder)
{
    return read_note(arena, folder, "source");
}

/* A project may move, or be copied, with its data folder inside it. Then its worlds are known by
 * their paths from the data folder's parent, which is what this returns; "" for one outside. */
static const char *path_in_project(loka_arena_t *arena, const char *source)
{
    const char *project = loka_folder_of(arena, data_path(arena, ""));
    size_t size = strlen(project);
    return !strncmp(source, project, size) && source[size] == '/' ? source + size + 1 : "";
}

static const char *find_world(loka_arena_t *arena, const char *note, const char *text)
{
    const char *worlds = data_path(arena, "worlds");
    for (const char **name = loka_folder_list(arena, worlds); *name && *text; name++) {
        const char *folder = loka_arena_format(arena, "%s/%s", worlds, *name);
        if (!strcmp(read_note(arena, folder, note), text))
            return folder;
    }
    return NULL;
}

static const char *name_world(loka_arena_t *arena, const char *source)
{
    const char *label = basename(
        strcmp(basename(source), "world.yaml") != 0 ? source : loka_folder_of(arena, source));
    for (uint64_t hash = loka_hash(loka_slice_of(source));; hash++) {
        const char *folder =
            data_path(arena, loka_arena_format(arena, "worlds/%.100s-%08" PRIx32,
                                               label + strspn(label, "."), (uint32_t)hash));
        if (!*data_world_source(arena, folder))
            return folder;
    }
}

loka_status_t data_world(loka_arena_t *arena, const char *source, const char **folder,
                         loka_error_t *error)
{
    const char *within = path_in_project(arena, source);
    *folder = find_world(arena, "source", source);
    *folder = *folder ? *folder : find_world(arena, "source-in-project", within);
    *folder = *folder ? *folder : name_world(arena, source);
    LOKA_TRY(loka_folder_make(loka_arena_format(arena, "%s/logs", *folder), error));
    LOKA_TRY(write_note(arena, *folder, "source", source, error));
    return write_note(arena, *folder, "source-in-project", within, error);
}

loka_status_t data_last_world(loka_arena_t *arena, const char **folder, loka_error_t *error)
{
    char found[PATH_MAX];
    if (!realpath(data_path(arena, "last"), found))
        return loka_error_set(error, LOKA_NOT_FOUND,
                              "no world has been started in %s; `loka up WORLD` starts one",
                              data_path(arena, ""));
    *folder = loka_arena_format(arena, "%s", found);
    return LOKA_OK;
}

loka_status_t data_set_last_world(loka_arena_t *arena, const char *folder, loka_error_t *error)
{
    const char *link = data_path(arena, "last"), *draft = data_path(arena, "last.new");
    unlink(draft);
    if (symlink(loka_arena_format(arena, "worlds/%s", basename(folder)), draft) != 0 ||
        rename(draft, link) != 0)
        return loka_file_fail(error, "write", link);
    loka_file_sync_name(link);
    return LOKA_OK;
}

/* Only the folder is resolved: components lie beside a world file's link, not beside its target. */
loka_status_t data_locate_source(loka_arena_t *arena, const char *path, const char **source,
                                 loka_error_t *error)
{
    const char *file;
    char folder[PATH_MAX];
    LOKA_TRY(loka_world_locate(arena, path, &file, error));
    if (!realpath(loka_folder_of(arena, file), folder))
        return loka_file_fail(error, "read", file);
    *source = loka_arena_format(arena, "%s/%s", folder, basename(file));
    return LOKA_OK;
}

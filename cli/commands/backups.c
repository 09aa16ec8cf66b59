/* `loka backup` and `loka restore`. A backup is:
 *
 *     loka backup FORMAT SOURCE_SIZE SNAPSHOT_SIZE\n
 *     the path of the world's file, Redis's own snapshot, and a BLAKE2b hash of those two */
#include "commands/commands.h"
#include "local/data.h"
#include "local/redis.h"
#include "local/supervisor.h"
#include "world/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <sys/param.h>
#include <unistd.h>

enum { FORMAT = 1, HASH_SIZE = 32, CHUNK_SIZE = 64 << 10 };

static const char magic[] = "loka backup ";

/* Hashes what it copies. False when the input ends early; the output's own errors show later. */
static bool copy(FILE *from, FILE *to, const char *source, size_t size, uint8_t hash[HASH_SIZE])
{
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, HASH_SIZE);
    crypto_generichash_update(&state, (const uint8_t *)source, strlen(source));
    uint8_t chunk[CHUNK_SIZE];
    for (size_t got; size && (got = fread(chunk, 1, MIN(size, sizeof chunk), from)); size -= got) {
        crypto_generichash_update(&state, chunk, got);
        if (to)
            fwrite(chunk, 1, got, to);
    }
    crypto_generichash_final(&state, hash, HASH_SIZE);
    return size == 0;
}

static loka_status_t finish_file(run_t *run, FILE *file, const char *path)
{
    bool is_stored = fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
    loka_status_t status = is_stored ? LOKA_OK : loka_file_fail(&run->error, "write", path);
    fclose(file);
    return status;
}

/* ---- backup ---- */

static loka_status_t write_backup(run_t *run, const char *world, FILE *file)
{
    size_t size;
    FILE *snapshot = redis_open_snapshot(redis_socket(&run->arena, data_sockets(&run->arena)),
                                         &size, &run->error);
    if (!snapshot)
        return LOKA_FAILED;
    const char *source = data_world_source(&run->arena, world);
    uint8_t hash[HASH_SIZE];
    fprintf(file, "%s%d %zu %zu\n%s", magic, FORMAT, strlen(source), size, source);
    bool is_whole = copy(snapshot, file, source, size, hash);
    fwrite(hash, 1, sizeof hash, file);
    fclose(snapshot);
    unlink(loka_arena_format(&run->arena, "%s/dump.rdb", redis_folder(&run->arena, world)));
    return is_whole
               ? LOKA_OK
               : run_fail(run,
                          "Redis stopped before the snapshot was whole; see `loka logs redis`");
}

loka_status_t act_backup(run_t *run)
{
    const char *path = run_word(run, 0), *world;
    LOKA_TRY(data_require_cluster(&run->arena, &run->error));
    LOKA_TRY(data_last_world(&run->arena, &world, &run->error));
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0 && errno == EEXIST)
        return run_fail(run, "%s exists already, and a backup never overwrites; name a new file",
                        path);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!file)
        return loka_file_fail(&run->error, "write", path);

    loka_status_t status = write_backup(run, world, file);
    if (status == LOKA_OK)
        status = finish_file(run, file, path);
    else
        fclose(file);
    if (status == LOKA_OK)
        loka_file_sync_name(path);
    else
        unlink(path);
    return status;
}

/* ---- restore ---- */

typedef struct {
    FILE *file;
    char source[PATH_MAX];
    size_t size;
    long start; /* Of the snapshot. */
} backup_t;

static loka_status_t read_header(run_t *run, backup_t *backup)
{
    const char *path = run_word(run, 0);
    char line[128], *rest;
    if (!fgets(line, sizeof line, backup->file) || strncmp(line, magic, strlen(magic)) != 0)
        return run_fail(run, "%s is not a backup of Loka's", path);
    long format = strtol(line + strlen(magic), &rest, 10);
    if (format > FORMAT)
        return run_fail(run,
                        "%s has format %ld, which needs a newer Loka; this one reads format %d",
                        path, format, FORMAT);
    size_t source_size = strtoul(rest, &rest, 10);
    backup->size = strtoull(rest, &rest, 10);
    if (format != FORMAT || *rest != '\n' || source_size >= sizeof backup->source ||
        fread(backup->source, 1, source_size, backup->file) != source_size)
        return run_fail(run, "%s is damaged or cut short; nothing was changed", path);
    backup->start = ftell(backup->file);
    return LOKA_OK;
}

/* `to` may be NULL, to check the backup alone. */
static loka_status_t read_snapshot(run_t *run, const backup_t *backup, FILE *to)
{
    uint8_t hash[HASH_SIZE], stored[HASH_SIZE];
    if (fseek(backup->file, backup->start, SEEK_SET) == 0 &&
        copy(backup->file, to, backup->source, backup->size, hash) &&
        fread(stored, 1, sizeof stored, backup->file) == sizeof stored &&
        !memcmp(hash, stored, sizeof hash))
        return LOKA_OK;
    return run_fail(run, "%s is damaged or cut short; nothing was changed", run_word(run, 0));
}

static loka_status_t choose_world(run_t *run, const backup_t *backup, bool is_running,
                                  const char **world)
{
    const char *source = backup->source, *last = NULL;
    data_last_world(&run->arena, &last, NULL);
    if (run_option(run, "world"))
        LOKA_TRY(data_locate_source(&run->arena, run_option(run, "world"), &source, &run->error));
    else if (last && (is_running || access(source, F_OK) != 0))
        source = data_world_source(&run->arena, last);
    LOKA_TRY(data_world(&run->arena, source, world, &run->error));
    if (is_running && (!last || strcmp(*world, last) != 0))
        return run_fail(run, "another world is running; stop it with `loka down` first");
    return LOKA_OK;
}

static loka_status_t draft(run_t *run, const backup_t *backup, const char *world)
{
    const char *path;
    LOKA_TRY(redis_draft_data(&run->arena, world, &path, &run->error));
    FILE *file = fopen(path, "wbe");
    if (!file)
        return loka_file_fail(&run->error, "write", path);
    loka_status_t status = read_snapshot(run, backup, file);
    LOKA_TRY(finish_file(run, file, path));
    loka_file_sync_name(path);
    return status;
}

static loka_status_t put_in_place(run_t *run, const char *world, bool is_running)
{
    const char *kept;
    LOKA_TRY(redis_offer_data(&run->arena, world, &run->error));
    if (is_running) {
        LOKA_TRY(supervisor_ask_to_restart(&run->error));
        kept = loka_value_text(loka_value_get(supervisor_state(&run->arena), "replaced"), NULL);
    } else {
        LOKA_TRY(redis_adopt_data(&run->arena, world, &kept, &run->error));
        LOKA_TRY(data_set_last_world(&run->arena, world, &run->error));
    }
    fprintf(stderr, "Restored the data of %s%s\n", data_world_source(&run->arena, world),
            is_running ? "." : "; `loka up` starts it.");
    if (kept)
        fprintf(stderr, "The data that it replaced is in %s\n", kept);
    return LOKA_OK;
}

static loka_status_t restore(run_t *run, backup_t *backup)
{
    const char *world, *kept;
    LOKA_TRY(read_header(run, backup));
    LOKA_TRY(read_snapshot(run, backup, NULL));
    LOKA_TRY(data_prepare(&run->arena, &run->error));
    bool is_running = data_holder() != 0;
    if (!is_running)
        LOKA_TRY(data_lock(&run->arena, &run->error));
    LOKA_TRY(choose_world(run, backup, is_running, &world));
    if (!is_running) /* An earlier restore may have been cut off. */
        LOKA_TRY(redis_adopt_data(&run->arena, world, &kept, &run->error));

    loka_status_t status = draft(run, backup, world);
    if (status == LOKA_OK)
        status = put_in_place(run, world, is_running);
    redis_discard_draft(&run->arena, world);
    return status;
}

loka_status_t act_restore(run_t *run)
{
    backup_t backup = { fopen(run_word(run, 0), "rbe") };
    if (!backup.file)
        return loka_file_fail(&run->error, "read", run_word(run, 0));
    loka_status_t status = restore(run, &backup);
    fclose(backup.file);
    return status;
}

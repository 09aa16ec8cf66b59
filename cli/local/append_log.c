#include "local/append_log.h"

#include "base/status.h"
#include "world/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MANIFEST_MAX = 1 << 20, DIGITS_MAX = 12 };

typedef struct {
    const char *at, *end;
    bool is_short; /* The log ended before the record did. */
} cursor_t;

static bool take(cursor_t *cursor, char wanted)
{
    cursor->is_short = cursor->at == cursor->end;
    return !cursor->is_short && *cursor->at++ == wanted;
}

/* Such as "*3\r\n". */
static bool take_count(cursor_t *cursor, char type, size_t *count)
{
    if (!take(cursor, type))
        return false;
    *count = 0;
    for (int i = 0;
         i < DIGITS_MAX && cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9';
         i++)
        *count = *count * 10 + (size_t)(*cursor->at++ - '0');
    return take(cursor, '\r') && take(cursor, '\n');
}

static bool take_command(cursor_t *cursor, loka_slice_t *name)
{
    size_t count, size;
    if (!take_count(cursor, '*', &count))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!take_count(cursor, '$', &size))
            return false;
        cursor->is_short = size > (size_t)(cursor->end - cursor->at);
        if (cursor->is_short)
            return false;
        if (i == 0)
            *name = (loka_slice_t){ cursor->at, size };
        cursor->at += size;
        if (!take(cursor, '\r') || !take(cursor, '\n'))
            return false;
    }
    return count > 0;
}

static bool is_named(loka_slice_t name, const char *wanted)
{
    return name.size == strlen(wanted) && !strncasecmp(name.data, wanted, name.size);
}

/* The end of the last whole command or transaction. `*damage` is NULL unless bytes that cannot be
 * Redis's come after it. */
static const char *find_sound_end(loka_slice_t log, const char **damage)
{
    cursor_t cursor = { log.data, (const char *)log.data + log.size };
    const char *sound_end = cursor.at;
    bool is_in_transaction = false;
    for (loka_slice_t name = { 0 }; take_command(&cursor, &name);) {
        is_in_transaction =
            is_named(name, "MULTI") || (is_in_transaction && !is_named(name, "EXEC"));
        if (!is_in_transaction)
            sound_end = cursor.at;
    }
    *damage = cursor.is_short ? NULL : cursor.at - 1;
    return sound_end;
}

static bool has_command(const char *from, const char *end)
{
    loka_slice_t name;
    for (; (from = memchr(from, '*', (size_t)(end - from))); from++)
        if (take_command(&(cursor_t){ from, end }, &name))
            return true;
    return false;
}

static loka_status_t mend(loka_arena_t *arena, const char *path, int file, loka_slice_t log,
                          size_t *cut_size, loka_error_t *error)
{
    const char *start = log.data, *damage;
    const char *sound_end = find_sound_end(log, &damage);
    size_t sound_size = (size_t)(sound_end - start);
    if (damage && has_command(damage, start + log.size))
        return loka_error_set(error, LOKA_FAILED,
                              "%s is damaged at byte %zu of %zu, and records follow, so it is left "
                              "as it is. Use `loka restore`, or "
                              "`redis-check-aof --fix` on that file to give up all that follows",
                              path, (size_t)(damage - start), log.size);
    if (sound_size == log.size)
        return LOKA_OK;
    *cut_size = log.size - sound_size;
    LOKA_TRY(
        loka_file_write(loka_arena_format(arena, "%s/../torn-end", loka_folder_of(arena, path)),
                        (loka_slice_t){ sound_end, *cut_size }, error));
    if (ftruncate(file, (off_t)sound_size) != 0 || fsync(file) != 0)
        return loka_file_fail(error, "mend", path);
    return LOKA_OK;
}

/* The manifest's last line of the form "file NAME seq N type i" names the log being written. */
static const char *find_log(loka_arena_t *arena, const char *folder)
{
    loka_slice_t manifest = { "" };
    loka_file_read(arena,
                   loka_arena_format(arena, "%s/appendonlydir/appendonly.aof.manifest", folder),
                   MANIFEST_MAX, &manifest, NULL);
    const char *path = NULL;
    for (const char *line = manifest.data; line; line = strchr(line + 1, '\n')) {
        char name[256], type;
        if (sscanf(line, " file %255s seq %*s type %c", name, &type) == 2 && type == 'i')
            path = loka_arena_format(arena, "%s/appendonlydir/%s", folder, name);
        if (!*line)
            break;
    }
    return path;
}

loka_status_t append_log_mend(loka_arena_t *arena, const char *folder, size_t *cut_size,
                              loka_error_t *error)
{
    *cut_size = 0;
    const char *path = find_log(arena, folder);
    struct stat facts;
    if (!path || stat(path, &facts) != 0 || !facts.st_size)
        return LOKA_OK;
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return loka_file_fail(error, "open", path);
    size_t size = (size_t)facts.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    loka_status_t status =
        bytes == MAP_FAILED
            ? loka_file_fail(error, "read", path)
            : mend(arena, path, file, (loka_slice_t){ bytes, size }, cut_size, error);
    if (bytes != MAP_FAILED)
        munmap(bytes, size);
    close(file);
    return status;
}

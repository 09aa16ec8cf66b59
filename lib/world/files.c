#include "world/files.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

loka_status_t loka_file_fail(loka_error_t *error, const char *action, const char *path)
{
    return loka_error_set(error, errno == ENOENT ? LOKA_NOT_FOUND : LOKA_FAILED, "cannot %s %s: %s",
                          action, path, strerror(errno));
}

loka_status_t loka_file_read(loka_arena_t *arena, const char *path, size_t size_max,
                             loka_slice_t *out, loka_error_t *error)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return loka_file_fail(error, "read", path);
    if (!S_ISREG(facts.st_mode))
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "%s is not a file", path);
    if ((size_t)facts.st_size > size_max)
        return loka_error_set(error, LOKA_TOO_LARGE, "%s is larger than %zu MiB", path,
                              size_max >> 20);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return loka_file_fail(error, "read", path);
    char *bytes = loka_arena_allocate(arena, (size_t)facts.st_size + 1);
    *out = (loka_slice_t){ bytes, fread(bytes, 1, (size_t)facts.st_size, file) };
    bytes[out->size] = 0;
    loka_status_t status = ferror(file) ? loka_file_fail(error, "read", path) : LOKA_OK;
    fclose(file);
    return status;
}

void loka_file_sync_name(const char *path)
{
    char *copy = loka_heap_text(path);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    free(copy);
}

loka_status_t loka_file_write(const char *path, loka_slice_t content, loka_error_t *error)
{
    char *draft = loka_heap_format("%s.XXXXXX", path);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    bool is_written = file && fwrite(content.data, 1, content.size, file) == content.size &&
                      fflush(file) == 0 && fsync(descriptor) == 0 && rename(draft, path) == 0;
    loka_status_t status = is_written ? LOKA_OK : loka_file_fail(error, "write", path);
    if (file)
        fclose(file);
    if (is_written)
        loka_file_sync_name(path);
    else if (file)
        unlink(draft);
    free(draft);
    return status;
}

loka_status_t loka_folder_make(const char *path, loka_error_t *error)
{
    char *above = loka_heap_text(path);
    for (char *slash = above; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(above, 0700);
        *slash = '/';
    }
    free(above);
    if (mkdir(path, 0700) == 0)
        loka_file_sync_name(path);
    else if (errno != EEXIST || !loka_is_folder(path))
        return loka_file_fail(error, "make the folder", path);
    return LOKA_OK;
}

static int remove_one(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)facts, (void)type, (void)place;
    return remove(path);
}

void loka_folder_remove(const char *path)
{
    nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

const char **loka_folder_list(loka_arena_t *arena, const char *path)
{
    struct dirent **entries = NULL;
    int found = scandir(path, &entries, is_visible, alphasort);
    size_t count = found < 0 ? 0 : (size_t)found;
    const char **names = LOKA_ARENA_NEW(arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        names[i] = loka_arena_format(arena, "%s", entries[i]->d_name);
        free(entries[i]);
    }
    names[count] = NULL;
    free((void *)entries);
    return names;
}

bool loka_is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

const char *loka_folder_of(loka_arena_t *arena, const char *path)
{
    return dirname(loka_arena_copy(arena, path, strlen(path)));
}

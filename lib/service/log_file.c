#include "service/log_file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

struct loka_log_file {
    char *path, *older_path;
    int descriptor;
    size_t size, size_max;
};

static bool open_path(loka_log_file_t *file)
{
    file->descriptor = open(file->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    file->size = file->descriptor < 0 ? 0 : (size_t)lseek(file->descriptor, 0, SEEK_END);
    return file->descriptor >= 0;
}

loka_log_file_t *loka_log_file_new(const char *path, size_t size_max, loka_error_t *error)
{
    loka_log_file_t *file = LOKA_NEW(loka_log_file_t);
    file->path = loka_heap_text(path);
    file->older_path = loka_heap_format("%s.1", path);
    file->size_max = size_max;
    if (!open_path(file)) {
        loka_error_set(error, LOKA_FAILED, "cannot open the log %s: %s", path, strerror(errno));
        loka_log_file_destroy(&file);
    }
    return file;
}

void loka_log_file_destroy(loka_log_file_t **file)
{
    if (!*file)
        return;
    if ((*file)->descriptor >= 0)
        close((*file)->descriptor);
    free((*file)->path);
    free((*file)->older_path);
    free(*file);
    *file = NULL;
}

void loka_log_file_write(loka_log_file_t *file, loka_slice_t line)
{
    if (file->size && file->size + line.size >= file->size_max) {
        close(file->descriptor);
        file->descriptor = -1;
        rename(file->path, file->older_path);
    }
    if (file->descriptor < 0 && !open_path(file))
        return;
    const struct iovec parts[] = { { (void *)line.data, line.size }, { "\n", 1 } };
    ssize_t written = writev(file->descriptor, parts, LOKA_COUNT(parts));
    file->size += written > 0 ? (size_t)written : 0;
}

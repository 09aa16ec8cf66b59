/* `loka logs`. */
#include "commands/commands.h"
#include "local/data.h"
#include "value/pack.h"
#include "world/compiler.h"
#include "world/files.h"

#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>

enum { TIME_SIZE = sizeof "2030-01-31T18:00:00.000Z" - 1 };

static const double follow_every_s = 0.2;

typedef struct {
    const char *path;
    ino_t file;
    long offset; /* How much of that file has been read. */
} log_t;

typedef struct {
    const char *text;
    const char *time; /* Of this line, or of the last one before it that has one. */
    size_t order;
} line_t;

typedef LOKA_ARRAY(log_t) logs_t;
typedef LOKA_ARRAY(line_t) lines_t;

/* Logs go by slot, but `status` and `where` give ids. */
static const char *slot_for(run_t *run, const char *name)
{
    loka_value_t status = loka_void();
    run->timeout_s = 2;
    if (*name && isdigit((unsigned char)name[strlen(name) - 1]))
        run_ask(run, "/naming", "status", loka_void(), &status);
    loka_value_t members = loka_value_get(status, "members");
    LOKA_EACH (member, members)
        if (!strcmp(text_of(*member, "id"), name))
            return text_of(*member, "slot");
    return name;
}

static bool is_wanted(const char *file, const char *name)
{
    if (!loka_has_ending(file, ".log"))
        return false;
    if (!name)
        return strcmp(file, "redis.log") != 0; /* It writes its times another way. */
    size_t size = strlen(name);
    return !strncmp(file, name, size) && (file[size] == '.' || file[size] == '-');
}

static void add_logs(run_t *run, const char *folder, const char *name, logs_t *logs)
{
    for (const char **file = loka_folder_list(&run->arena, folder); *file; file++)
        if (is_wanted(*file, name))
            LOKA_PUSH(*logs, (log_t){ loka_arena_format(&run->arena, "%s/%s", folder, *file) });
}

/* Adds the whole lines after `*offset`, and moves it past them. */
static void read_lines(loka_arena_t *arena, const char *path, long *offset, lines_t *lines)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    fseek(file, *offset, SEEK_SET);
    char *text = NULL;
    size_t capacity = 0;
    const char *time = "";
    for (ssize_t size; (size = getline(&text, &capacity, file)) > 0 && text[size - 1] == '\n';
         *offset += size) {
        const char *copy = loka_arena_copy(arena, text, (size_t)size - 1);
        if (size > TIME_SIZE && copy[TIME_SIZE - 1] == 'Z' && isdigit((unsigned char)*copy))
            time = copy;
        size_t order = lines->count;
        LOKA_PUSH(*lines, (line_t){ copy, time, order });
    }
    free(text);
    fclose(file);
}

/* A full log moves to PATH.1, so what is unread of the last file seen is there. */
static void read_news(loka_arena_t *arena, log_t *log, lines_t *lines)
{
    struct stat facts;
    if (stat(log->path, &facts) != 0)
        return;
    if (facts.st_ino != log->file) {
        read_lines(arena, loka_arena_format(arena, "%s.1", log->path), &log->offset, lines);
        *log = (log_t){ log->path, facts.st_ino };
    }
    read_lines(arena, log->path, &log->offset, lines);
}

static int by_time(const void *left, const void *right)
{
    const line_t *a = left, *b = right;
    int order = strncmp(a->time, b->time, TIME_SIZE);
    return order ? order : a->order < b->order ? -1 : 1;
}

static void print_news(logs_t *logs, size_t count_max)
{
    loka_arena_t arena = { 0 };
    lines_t lines = { 0 };
    LOKA_EACH (log, *logs)
        read_news(&arena, log, &lines);
    if (lines.count)
        qsort(lines.items, lines.count, sizeof *lines.items, by_time);
    for (size_t i = lines.count > count_max ? lines.count - count_max : 0; i < lines.count; i++)
        puts(lines.items[i].text);
    fflush(stdout);
    free(lines.items);
    loka_arena_free(&arena);
}

/* ---- A process's output, which the cluster keeps ---- */

static loka_status_t fetch(run_t *run, const char *shelf, const char *name, loka_value_t *out)
{
    return run_ask(run, "/naming", "fetch", LOKA_LIST_OF(loka_text(shelf), loka_text(name)), out);
}

/* Prints the last lines of what came after the byte `*seen`, and moves that to the end. */
static void print_output(loka_value_t output, int64_t *seen, size_t count_max)
{
    loka_slice_t kept = loka_value_slice(loka_value_get(output, "text"));
    int64_t end = loka_value_int(loka_value_get(output, "end"), 0), unseen = end - *seen;
    if (*seen && unseen > (int64_t)kept.size)
        fprintf(stderr, "loka: %zu bytes went by too fast to keep\n", (size_t)unseen - kept.size);
    const char *text = kept.data;
    size_t size = 0;
    for (size_t count = 0; size < kept.size && (int64_t)size < unseen; size++)
        if (text[kept.size - size - 1] == '\n' && count++ == count_max)
            break;
    fwrite(text + kept.size - size, 1, size, stdout);
    fflush(stdout);
    *seen = end;
}

static loka_status_t show_output(run_t *run, const char *name, loka_value_t output, size_t count)
{
    int64_t seen = 0;
    print_output(output, &seen, count);
    while (run_option(run, "follow") && !ferror(stdout)) {
        pause_for(follow_every_s);
        LOKA_TRY(loka_client_ask(run->remote.client, "/naming", "fetch",
                                 LOKA_LIST_OF(loka_text("output"), loka_text(name)), &output,
                                 &run->error));
        print_output(output, &seen, SIZE_MAX);
        loka_value_free(&output);
    }
    return LOKA_OK;
}

/* False when the name is no process's, or no cluster answers. */
static bool find_output(run_t *run, const char *name, loka_value_t *output)
{
    loka_value_t entry = loka_void();
    run->timeout_s = 2;
    if (fetch(run, "output", name, output) != LOKA_OK)
        return false;
    if (output->type != LOKA_VOID)
        return true;
    if (fetch(run, "process", name, &entry) != LOKA_OK || entry.type == LOKA_VOID)
        return false;
    const char *host = text_of(entry, "host");
    fprintf(stderr, "loka: %s has not started yet%s%s\n", name,
            *host ? "; it needs a node with --host-label " : "", host);
    return true;
}

loka_status_t act_logs(run_t *run)
{
    long count = 200;
    const char *name = run_word(run, 0), *world;
    LOKA_TRY(run_number(run, "--lines", run_option(run, "lines"), 0, INT_MAX, &count));
    logs_t logs = { 0 };
    if (run_is_local(run)) {
        LOKA_TRY(data_last_world(&run->arena, &world, &run->error));
        add_logs(run, loka_arena_format(&run->arena, "%s/logs", world),
                 name ? slot_for(run, name) : NULL, &logs);
    }
    loka_value_t output = loka_void();
    if (!logs.count && name && find_output(run, name, &output))
        return show_output(run, name, output, (size_t)count);
    if (!logs.count)
        return run_fail(
            run,
            "there is no log for '%s'; name a process of a running cluster or, of a "
            "local one, a slot from `loka status`, or node, naming, bridge, redis or up",
            name ? name : "any service");
    print_news(&logs, (size_t)count);
    while (run_option(run, "follow") && !ferror(stdout)) {
        pause_for(follow_every_s);
        print_news(&logs, SIZE_MAX);
    }
    free(logs.items);
    return LOKA_OK;
}

#include "recording/file.h"

#include "base/status.h"
#include "world/files.h"

#include <stdlib.h>

enum { VERSION = 1, HEADER_MAX = 4096 };
static const char opening[] = "{\"format\":\"loka-recording\",";

recorded_t recorded_gap(double time_s, const char *cause)
{
    return (recorded_t){ time_s, { "", "loka", RECORDING_GAP, loka_text(cause), time_s } };
}

bool recorded_is(const recorded_t *entry, const char *event)
{
    return !strcmp(entry->event.event, event);
}

static void write_line(FILE *file, loka_value_t line)
{
    char *json = loka_value_to_json(line);
    fprintf(file, "%s\n", json);
    free(json);
}

void recording_write_header(FILE *file, double time_s, const char *environment)
{
    write_line(file, LOKA_MAP_OF({ "format", loka_text("loka-recording") },
                                 { "version", loka_int(VERSION) }, { "time", loka_float(time_s) },
                                 { "environment", loka_text(environment) }));
}

void recording_write(FILE *file, const recorded_t *entry)
{
    const loka_watched_t *event = &entry->event;
    write_line(file, LOKA_MAP_OF({ "time", loka_float(entry->time_s) },
                                 { "sample_time", loka_float(event->time_s) },
                                 { "environment", loka_text(event->environment) },
                                 { "source", loka_text(event->source) },
                                 { "event", loka_text(event->event) },
                                 { "sequence", loka_int((int64_t)event->sequence) },
                                 { "value", event->value }));
}

void recording_write_end(FILE *file, double time_s)
{
    write_line(file, LOKA_MAP_OF({ "time", loka_float(time_s) }, { "end", loka_bool(true) }));
}

typedef struct {
    FILE *file;
    const char *path;
    recording_visit_t *visit;
    void *context;
    double time_s; /* Of the last line. */
    bool has_ended;
} reader_t;

static loka_status_t read_header(reader_t *reader, loka_error_t *error)
{
    char line[HEADER_MAX] = "";
    int first = ungetc(getc(reader->file), reader->file);
    if (!fgets(line, sizeof line, reader->file) && ferror(reader->file))
        return loka_file_fail(error, "read", reader->path);
    bool opens_well = first && !strncmp(line, opening, strnlen(line, strlen(opening)));
    if (opens_well && feof(reader->file))
        return LOKA_OK; /* It was cut short here. */

    loka_value_t header;
    if (!opens_well || loka_value_from_json(line, strlen(line), &header, NULL) != LOKA_OK)
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "%s is not a recording", reader->path);
    long long version = loka_value_int(loka_value_get(header, "version"), 0);
    reader->time_s = loka_value_number(loka_value_get(header, "time"), 0);
    loka_value_free(&header);
    if (version != VERSION)
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "%s is a recording of version %lld, and this Loka reads version %d",
                              reader->path, version, VERSION);
    return LOKA_OK;
}

static loka_status_t visit_gap(const reader_t *reader, const char *cause)
{
    recorded_t gap = recorded_gap(reader->time_s, cause);
    return reader->visit(reader->context, &gap);
}

static loka_status_t visit_line(reader_t *reader, loka_value_t line)
{
    reader->time_s = loka_value_number(loka_value_get(line, "time"), reader->time_s);
    reader->has_ended = loka_value_is_true(loka_value_get(line, "end"));
    if (reader->has_ended)
        return LOKA_OK;
    recorded_t entry = {
        reader->time_s,
        { loka_value_text(loka_value_get(line, "environment"), ""),
          loka_value_text(loka_value_get(line, "source"), ""),
          loka_value_text(loka_value_get(line, "event"), ""), loka_value_get(line, "value"),
          loka_value_number(loka_value_get(line, "sample_time"), reader->time_s),
          (uint64_t)loka_value_int(loka_value_get(line, "sequence"), 0) },
    };
    if (!*entry.event.source || !*entry.event.event)
        return visit_gap(reader, "a line of the recording is damaged");
    return reader->visit(reader->context, &entry);
}

static loka_status_t read_entries(reader_t *reader, loka_error_t *error)
{
    char *text = NULL;
    size_t capacity = 0;
    loka_status_t status = LOKA_OK;
    while (status == LOKA_OK) {
        ssize_t size = getline(&text, &capacity, reader->file);
        if (size <= 0 || text[size - 1] != '\n')
            break;
        loka_value_t line;
        loka_value_from_json(text, (size_t)size, &line, NULL); /* Void when it is damaged. */
        status = visit_line(reader, line);
        loka_value_free(&line);
    }
    free(text);
    LOKA_TRY(status);
    if (ferror(reader->file))
        return loka_file_fail(error, "read", reader->path);
    return reader->has_ended ? LOKA_OK : visit_gap(reader, "the recording was cut short");
}

loka_status_t recording_read(const char *path, recording_visit_t *visit, void *context,
                             loka_error_t *error)
{
    reader_t reader = { fopen(path, "re"), path, visit, context };
    if (!reader.file)
        return loka_file_fail(error, "read", path);
    loka_status_t status = read_header(&reader, error);
    if (status == LOKA_OK)
        status = read_entries(&reader, error);
    fclose(reader.file);
    return status;
}

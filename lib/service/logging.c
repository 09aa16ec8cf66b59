#include "service/logging.h"

#include "base/memory.h"

#include <loka/value.h>

#include <stdio.h>
#include <time.h>
#include <unistr.h>

const char *const loka_log_level_names[] = { "debug", "info", "warning", "error", NULL };
const char *const loka_log_format_names[] = { "text", "json", NULL };

static const char *log_source;
static loka_log_level_t log_least;
static loka_log_format_t log_format;

static void write_time(char *out, size_t size)
{
    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t used = strftime(out, size, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    snprintf(out + used, size - used, ".%03ldZ", now.tv_nsec / 1000000);
}

/* Lines quote what users sent, which must not pass for another line or steer a terminal. */
static void make_plain(char *message)
{
    size_t size = strlen(message);
    const uint8_t *bytes = (const uint8_t *)message;
    for (const uint8_t *bad = bytes; (bad = u8_check(bad, size - (size_t)(bad - bytes)));)
        message[bad - bytes] = '?';
    for (size_t i = 0; i < size && log_format == LOKA_LOG_TEXT; i++)
        if (bytes[i] < 0x20 || bytes[i] == 0x7F)
            message[i] = ' ';
}

static void write_line(loka_log_level_t level, const char *line)
{
    if (level < log_least)
        return;
    char time[48], *message = loka_heap_text(line);
    write_time(time, sizeof time);
    make_plain(message);
    if (log_format == LOKA_LOG_JSON) {
        char *json = loka_value_to_json(LOKA_MAP_OF(
            { "time", loka_text(time) }, { "level", loka_text(loka_log_level_names[level]) },
            { "source", loka_text(log_source) }, { "message", loka_text(message) }));
        fprintf(stderr, "%s\n", json);
        free(json);
    } else {
        fprintf(stderr, "%s %-7s %s: %s\n", time, loka_log_level_names[level], log_source, message);
    }
    free(message);
}

void loka_logging_start(const char *source, loka_log_level_t least, loka_log_format_t format)
{
    log_source = source;
    log_least = least;
    log_format = format;
    loka_log_set_sink(write_line);
}

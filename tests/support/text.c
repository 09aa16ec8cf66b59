#include "support/support.h"

#include "base/arena.h"
#include "base/buffer.h"
#include "value/check.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

static loka_arena_t kept;

const char *test_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = loka_arena_vformat(&kept, format, arguments);
    va_end(arguments);
    return text;
}

loka_value_t test_json(const char *json)
{
    loka_value_t parsed;
    loka_error_t error;
    if (loka_value_from_json(json, strlen(json), &parsed, &error) != LOKA_OK)
        cr_fatal("%s: %s", error.message, json);
    loka_value_t value = loka_value_clone(&kept, parsed);
    loka_value_free(&parsed);
    return value;
}

const char *test_read(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return "";
    loka_buffer_t content = { 0 };
    char chunk[4096];
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file));)
        loka_buffer_append(&content, chunk, size);
    fclose(file);
    const char *text = content.size ? loka_arena_copy(&kept, content.data, content.size) : "";
    loka_buffer_free(&content);
    return text;
}

void test_assert_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part))
        cr_fatal("%s:%d: no \"%s\" in \"%s\"", file, line, part, text ? text : "(NULL)");
}

double test_now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void test_pause(double started_s, const char *condition, const char *file, int line)
{
    double waited_s = test_now_s() - started_s;
    if (waited_s > TEST_PATIENCE_S)
        cr_fatal("%s:%d: waited in vain for %s", file, line, condition);
    usleep(waited_s < 0.1 ? 1000 : 20000);
}

#include "store/dialect.h"

#include "base/memory.h"
#include "base/status.h"

#include <stdio.h>
#include <sys/un.h>

extern const char loka_redis_functions[];

enum { STORAGE_FORMAT = 1 }; /* As in functions/00-library.lua. */

static const struct {
    const char *name, *value;
} required[] = {
    { "appendonly", "yes" },
    { "appendfsync", "always" },
    { "no-appendfsync-on-rewrite", "no" },
    { "maxmemory-policy", "noeviction" },
};

/* What follows `prefix`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static bool parse_network(loka_arena_t *arena, const char *rest, loka_redis_address_t *out)
{
    const char *at = strrchr(rest, '@');
    if (at && *rest != ':')
        return false;
    if (at) {
        out->password = loka_arena_copy(arena, rest + 1, (size_t)(at - rest - 1));
        rest = at + 1;
    }
    size_t host_size = strcspn(rest, ":/");
    out->host = loka_arena_copy(arena, rest, host_size);
    out->port = loka_arena_format(arena, "%s", rest[host_size] ? rest + host_size + 1 : "6379");
    out->label = loka_arena_format(arena, "%s:%s", out->host, out->port);
    char *end;
    long port = strtol(out->port, &end, 10);
    return host_size && rest[host_size] != '/' && !*end && port > 0 && port <= UINT16_MAX;
}

loka_status_t loka_redis_address_parse(loka_arena_t *arena, const char *url,
                                       loka_redis_address_t *out, loka_error_t *error)
{
    *out = (loka_redis_address_t){ 0 };
    const char *path = after(url, "unix://"), *network = after(url, "redis://");
    if (path && strlen(path) >= sizeof(struct sockaddr_un){ 0 }.sun_path)
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "%s is too long for a socket's path", path);
    if (path && *path)
        out->path = out->label = loka_arena_format(arena, "%s", path);
    else if (!network || !parse_network(arena, network, out))
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "a Redis URL is unix:///PATH or redis://[:PASSWORD@]HOST[:PORT]");
    return LOKA_OK;
}

/* hiredis's own formatter counts in an int, and would cost each journal record two more copies. */
static void write_header(loka_buffer_t *out, char kind, size_t count)
{
    char header[32];
    loka_buffer_append(out, header,
                       (size_t)snprintf(header, sizeof header, "%c%zu\r\n", kind, count));
}

static void write_word(loka_buffer_t *out, loka_slice_t word)
{
    write_header(out, '$', word.size);
    loka_buffer_append(out, word.data, word.size);
    loka_buffer_append(out, "\r\n", 2);
}

/* `words` ends with NULL, and `more` words must follow. */
static void write_command(loka_buffer_t *out, const char *const *words, size_t more)
{
    size_t count = 0;
    while (words[count])
        count++;
    write_header(out, '*', count + more);
    for (size_t i = 0; i < count; i++)
        write_word(out, loka_slice_of(words[i]));
}

void loka_redis_write_call(loka_buffer_t *out, const char *function, const loka_slice_t *arguments,
                           size_t count)
{
    char name[128];
    snprintf(name, sizeof name, "loka_%s", function);
    write_command(out, (const char *[]){ "FCALL", name, "0", NULL }, count);
    for (size_t i = 0; i < count; i++)
        write_word(out, arguments[i]);
}

void loka_redis_write_password(loka_buffer_t *out, const char *password)
{
    write_command(out, (const char *[]){ "AUTH", password, NULL }, 0);
}

void loka_redis_write_settings_query(loka_buffer_t *out)
{
    write_command(out, (const char *[]){ "CONFIG", "GET", NULL }, LOKA_COUNT(required));
    for (size_t i = 0; i < LOKA_COUNT(required); i++)
        write_word(out, loka_slice_of(required[i].name));
}

void loka_redis_write_format_query(loka_buffer_t *out)
{
    write_command(out, (const char *[]){ "HGET", "loka:meta", "format", NULL }, 0);
}

void loka_redis_write_functions(loka_buffer_t *out)
{
    write_command(out,
                  (const char *[]){ "FUNCTION", "LOAD", "REPLACE", loka_redis_functions, NULL }, 0);
}

loka_status_t loka_redis_check_reply(const redisReply *reply, loka_error_t *error)
{
    static const char *const passing[] = { "LOADING ", "BUSY ", "MISCONF ", "OOM ",
                                           "ERR max number of clients" };
    static const char refused[] = "REFUSED ";
    if (reply->type != REDIS_REPLY_ERROR)
        return LOKA_OK;
    for (size_t i = 0; i < LOKA_COUNT(passing); i++)
        if (after(reply->str, passing[i]))
            return loka_error_set(error, LOKA_UNAVAILABLE, "%s", reply->str);

    const char *reason = strstr(reply->str, refused);
    if (!reason)
        return loka_error_set(error, LOKA_FAILED, "%s", reply->str);
    reason += strlen(refused);
    const char *place = strstr(reason, " script: "); /* Redis adds where the error was raised. */
    return loka_error_set(error, LOKA_REFUSED, "%.*s",
                          (int)(place ? (size_t)(place - reason) : strlen(reason)), reason);
}

loka_status_t loka_redis_check_result(const redisReply *reply, loka_error_t *error)
{
    LOKA_TRY(loka_redis_check_reply(reply, error));
    if (reply->type != REDIS_REPLY_STRING)
        return loka_error_set(error, LOKA_FAILED, "a Redis function returned no string");
    return LOKA_OK;
}

static const char *setting_in(const redisReply *reply, const char *name)
{
    for (size_t i = 0; reply->type == REDIS_REPLY_ARRAY && i + 1 < reply->elements; i += 2) {
        const char *key = reply->element[i]->str, *value = reply->element[i + 1]->str;
        if (key && value && !strcmp(key, name))
            return value;
    }
    return "(unknown)";
}

loka_status_t loka_redis_check_settings(const redisReply *reply, loka_error_t *error)
{
    LOKA_TRY(loka_redis_check_reply(reply, error));
    for (size_t i = 0; i < LOKA_COUNT(required); i++) {
        const char *name = required[i].name, *value = setting_in(reply, name);
        if (strcmp(value, required[i].value) != 0)
            return loka_error_set(error, LOKA_REFUSED,
                                  "with `%s %s` it could lose data; set `%s %s`", name, value, name,
                                  required[i].value);
    }
    return LOKA_OK;
}

loka_status_t loka_redis_check_format(const redisReply *reply, loka_error_t *error)
{
    LOKA_TRY(loka_redis_check_reply(reply, error));
    long format = reply->type == REDIS_REPLY_STRING ? strtol(reply->str, NULL, 10) : 0;
    if (format > STORAGE_FORMAT)
        return loka_error_set(error, LOKA_REFUSED,
                              "it holds a world in storage format %ld, and this Loka reads up to "
                              "format %d; use a newer Loka",
                              format, STORAGE_FORMAT);
    return LOKA_OK;
}

#include "store/redis.h"

#include "base/memory.h"
#include "base/status.h"
#include "store/dialect.h"

struct loka_redis_blocking {
    loka_arena_t arena;
    loka_redis_address_t address;
    struct timeval timeout;
    redisContext *context; /* NULL after a fault, until the next use. */
    loka_buffer_t command;
};

static loka_status_t drop(loka_redis_blocking_t *redis, loka_error_t *error)
{
    loka_error_set(error, LOKA_UNAVAILABLE, "no answer from Redis at %s: %s", redis->address.label,
                   redis->context ? redis->context->errstr : "out of memory");
    redisFree(redis->context);
    redis->context = NULL;
    return LOKA_UNAVAILABLE;
}

/* Sends `command` and empties it. With a `result`, the reply must be a string, and goes there. */
static loka_status_t exchange(loka_redis_blocking_t *redis, loka_buffer_t *result,
                              loka_error_t *error)
{
    redisReply *reply = NULL;
    redisAppendFormattedCommand(redis->context, (char *)redis->command.data, redis->command.size);
    redis->command.size = 0;
    if (redisGetReply(redis->context, (void **)&reply) != REDIS_OK)
        return drop(redis, error);
    loka_status_t status =
        result ? loka_redis_check_result(reply, error) : loka_redis_check_reply(reply, error);
    if (result && status == LOKA_OK)
        loka_buffer_append(result, reply->str, reply->len);
    freeReplyObject(reply);
    return status;
}

static loka_status_t ensure_connection(loka_redis_blocking_t *redis, loka_error_t *error)
{
    const loka_redis_address_t *address = &redis->address;
    if (redis->context)
        return LOKA_OK;
    redis->context =
        address->path ? redisConnectUnixWithTimeout(address->path, redis->timeout)
                      : redisConnectWithTimeout(address->host, (int)strtol(address->port, NULL, 10),
                                                redis->timeout);
    if (!redis->context || redis->context->err ||
        redisSetTimeout(redis->context, redis->timeout) != REDIS_OK)
        return drop(redis, error);
    if (!address->password)
        return LOKA_OK;
    loka_redis_write_password(&redis->command, address->password);
    return exchange(redis, NULL, error);
}

loka_redis_blocking_t *loka_redis_blocking_new(const char *url, double timeout_s,
                                               loka_error_t *error)
{
    loka_redis_blocking_t *redis = LOKA_NEW(loka_redis_blocking_t);
    long timeout_us = (long)(timeout_s * 1e6);
    redis->timeout = (struct timeval){ timeout_us / 1000000, timeout_us % 1000000 };
    if (loka_redis_address_parse(&redis->arena, url, &redis->address, error) != LOKA_OK ||
        ensure_connection(redis, error) != LOKA_OK)
        loka_redis_blocking_destroy(&redis);
    return redis;
}

void loka_redis_blocking_destroy(loka_redis_blocking_t **redis)
{
    if (!*redis)
        return;
    redisFree((*redis)->context);
    loka_buffer_free(&(*redis)->command);
    loka_arena_free(&(*redis)->arena);
    free(*redis);
    *redis = NULL;
}

loka_status_t loka_redis_blocking_load_functions(loka_redis_blocking_t *redis, loka_error_t *error)
{
    LOKA_TRY(ensure_connection(redis, error));
    loka_redis_write_functions(&redis->command);
    return exchange(redis, NULL, error);
}

loka_status_t loka_redis_blocking_call(loka_redis_blocking_t *redis, const char *function,
                                       const loka_slice_t *arguments, size_t count,
                                       loka_buffer_t *reply, loka_error_t *error)
{
    LOKA_TRY(ensure_connection(redis, error));
    loka_redis_write_call(&redis->command, function, arguments, count);
    reply->size = 0;
    return exchange(redis, reply, error);
}

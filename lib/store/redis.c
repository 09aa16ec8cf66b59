#include "store/redis.h"

#include "base/log.h"
#include "base/memory.h"
#include "store/connection.h"

/* Waiting is counted in ticks, so a pause of this process is not taken for Redis's silence. */
enum {
    TICK_MS = 100,
    CONNECTION_PATIENCE_TICKS = 10,
    REPLY_PATIENCE_TICKS = 50,
};

typedef enum {
    DISCONNECTED,
    CONNECTING,
    GIVING_PASSWORD,
    CHECKING_SETTINGS,
    CHECKING_FORMAT,
    LOADING_FUNCTIONS,
    READY,
    REFUSED, /* For good. */
    DESTROYED,
} stage_t;

struct loka_redis {
    loka_redis_options_t options;
    loka_store_t store;
    loka_arena_t arena;
    loka_redis_address_t address;
    uv_timer_t ticker;

    stage_t stage;
    loka_connection_t *connection;
    size_t attempts;
    loka_buffer_t held; /* Requests that wait for a connection. */
    size_t held_count, sent_count;
    int held_ticks, silent_ticks;

    loka_error_t fault; /* The latest. */
    bool troubled;      /* It has been logged, and nothing has worked since. */
};

static void note_fault(loka_redis_t *redis, const char *cause)
{
    loka_error_set(&redis->fault, LOKA_UNAVAILABLE, "Redis at %s: %s", redis->address.label, cause);
    if (!redis->troubled)
        loka_log_line(LOKA_LOG_WARNING, "%s", redis->fault.message);
    redis->troubled = true;
}

static void note_success(loka_redis_t *redis)
{
    if (redis->troubled)
        loka_log_line(LOKA_LOG_INFO, "Redis at %s works", redis->address.label);
    redis->troubled = false;
}

static void give_faults(loka_redis_t *redis, size_t count)
{
    for (; count && redis->stage != DESTROYED; count--)
        redis->options.on_stored(redis->options.context, loka_slice_of(""), redis->fault.message);
}

static void disconnect(loka_redis_t *redis, stage_t stage)
{
    size_t lost = redis->sent_count;
    loka_connection_destroy(&redis->connection);
    redis->stage = stage;
    redis->sent_count = 0;
    if (stage == REFUSED && redis->options.on_refused)
        redis->options.on_refused(redis->options.context, redis->fault.message);
    give_faults(redis, lost);
}

static void on_lost(void *context, const char *cause)
{
    note_fault(context, cause);
    disconnect(context, DISCONNECTED);
}

static void send_held(loka_redis_t *redis)
{
    if (redis->stage != READY || !redis->held_count)
        return;
    loka_connection_send(redis->connection, &redis->held);
    redis->sent_count += redis->held_count;
    redis->held_count = 0;
    redis->held_ticks = 0;
}

static void call(void *context, const char *function, const loka_slice_t *arguments, size_t count)
{
    loka_redis_t *redis = context;
    loka_redis_write_call(&redis->held, function, arguments, count);
    redis->held_count++;
    send_held(redis);
}

/* One step at a time, so that a Redis that is refused is never written to. */
static void advance(void *context)
{
    loka_redis_t *redis = context;
    loka_buffer_t command = { 0 };
    if (++redis->stage == GIVING_PASSWORD && !redis->address.password)
        redis->stage++;
    if (redis->stage == READY) {
        note_success(redis);
        send_held(redis);
        return;
    }
    if (redis->stage == GIVING_PASSWORD)
        loka_redis_write_password(&command, redis->address.password);
    else if (redis->stage == CHECKING_SETTINGS)
        loka_redis_write_settings_query(&command);
    else if (redis->stage == CHECKING_FORMAT)
        loka_redis_write_format_query(&command);
    else
        loka_redis_write_functions(&command);
    loka_connection_send(redis->connection, &command);
}

static void on_greeting_reply(loka_redis_t *redis, const redisReply *reply)
{
    loka_error_t error;
    loka_status_t status =
        redis->stage == CHECKING_SETTINGS ? loka_redis_check_settings(reply, &error)
        : redis->stage == CHECKING_FORMAT ? loka_redis_check_format(reply, &error)
                                          : loka_redis_check_reply(reply, &error);
    if (status == LOKA_OK) {
        advance(redis);
    } else if (status == LOKA_UNAVAILABLE) {
        on_lost(redis, error.message);
    } else {
        loka_error_set(&redis->fault, status, "cannot use Redis at %s: %s", redis->address.label,
                       error.message);
        disconnect(redis, REFUSED);
    }
}

static void on_call_reply(loka_redis_t *redis, const redisReply *reply)
{
    loka_error_t error;
    loka_status_t status = loka_redis_check_result(reply, &error);
    if (status == LOKA_REFUSED) {
        redis->fault = error;
        disconnect(redis, REFUSED);
    } else if (status != LOKA_OK) {
        note_fault(redis, error.message);
        redis->sent_count--;
        give_faults(redis, 1);
    } else {
        note_success(redis);
        redis->sent_count--;
        redis->options.on_stored(redis->options.context, (loka_slice_t){ reply->str, reply->len },
                                 NULL);
    }
}

static void on_reply(void *context, const redisReply *reply)
{
    loka_redis_t *redis = context;
    if (redis->stage != READY)
        on_greeting_reply(redis, reply);
    else if (redis->sent_count)
        on_call_reply(redis, reply);
    else
        on_lost(redis, "it sent a reply to nothing");
}

static void on_input(void *context)
{
    loka_redis_t *redis = context;
    redis->silent_ticks = 0;
}

static void start_connecting(loka_redis_t *redis)
{
    redis->stage = CONNECTING;
    redis->silent_ticks = 0;
    redis->connection = loka_connection_new(&(loka_connection_options_t){
        .loop = redis->options.loop,
        .address = &redis->address,
        .attempt = redis->attempts++,
        .on_open = advance,
        .on_input = on_input,
        .on_reply = on_reply,
        .on_lost = on_lost,
        .context = redis,
    });
}

static void give_up_held(loka_redis_t *redis)
{
    size_t count = redis->held_count;
    loka_buffer_free(&redis->held);
    redis->held_count = 0;
    redis->held_ticks = 0;
    if (!redis->troubled && redis->stage != REFUSED)
        note_fault(redis, "it has not answered yet");
    give_faults(redis, count);
}

static void on_tick(uv_timer_t *ticker)
{
    loka_redis_t *redis = ticker->data;
    bool expects_reply = redis->connection && (redis->stage != READY || redis->sent_count);
    if (redis->stage == DISCONNECTED)
        start_connecting(redis);
    else if (expects_reply && ++redis->silent_ticks > REPLY_PATIENCE_TICKS)
        on_lost(redis, "it has stopped answering");
    if (redis->held_count && ++redis->held_ticks > CONNECTION_PATIENCE_TICKS)
        give_up_held(redis);
}

loka_redis_t *loka_redis_new(const loka_redis_options_t *options, loka_error_t *error)
{
    loka_redis_t *redis = LOKA_NEW(loka_redis_t);
    if (loka_redis_address_parse(&redis->arena, options->url, &redis->address, error) != LOKA_OK) {
        loka_arena_free(&redis->arena);
        free(redis);
        return NULL;
    }
    redis->options = *options;
    redis->store = (loka_store_t){ redis, call };
    uv_timer_init(options->loop, &redis->ticker);
    redis->ticker.data = redis;
    uv_timer_start(&redis->ticker, on_tick, TICK_MS, TICK_MS);
    start_connecting(redis);
    return redis;
}

static void on_closed(uv_handle_t *ticker)
{
    loka_redis_t *redis = ticker->data;
    loka_buffer_free(&redis->held);
    loka_arena_free(&redis->arena);
    free(redis);
}

void loka_redis_destroy(loka_redis_t **redis)
{
    if (!*redis)
        return;
    disconnect(*redis, DESTROYED);
    uv_close((uv_handle_t *)&(*redis)->ticker, on_closed);
    *redis = NULL;
}

const loka_store_t *loka_redis_store(const loka_redis_t *redis)
{
    return &redis->store;
}

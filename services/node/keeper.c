#include "keeper.h"

#include "store/redis.h"
#include "value/pack.h"

static const uint64_t look_every_ns = 400000000;
static const double timeout_s = 1;

static void renew(const keeper_t *keeper)
{
    loka_buffer_t request = { 0 }, reply = { 0 };
    loka_pack_int(&request, keeper->epoch);
    loka_error_t error;
    loka_redis_blocking_t *redis = loka_redis_blocking_new(keeper->redis_url, timeout_s, &error);
    if (redis)
        loka_redis_blocking_call(redis, "renew", &(loka_slice_t){ request.data, request.size }, 1,
                                 &reply, &error);
    loka_redis_blocking_destroy(&redis);
    loka_buffer_free(&request);
    loka_buffer_free(&reply);
}

static void keep(void *context)
{
    keeper_t *keeper = context;
    uv_mutex_lock(&keeper->lock);
    while (!keeper->is_stopping) {
        uint64_t rounds = keeper->rounds, turns = keeper->activity->progress;
        uv_cond_timedwait(&keeper->stop, &keeper->lock, look_every_ns);
        if (keeper->rounds == rounds && keeper->activity->progress != turns)
            renew(keeper);
    }
    uv_mutex_unlock(&keeper->lock);
}

void keeper_start(keeper_t *keeper)
{
    uv_mutex_init(&keeper->lock);
    uv_cond_init(&keeper->stop);
    uv_thread_create(&keeper->thread, keep, keeper);
}

void keeper_stop(keeper_t *keeper)
{
    uv_mutex_lock(&keeper->lock);
    keeper->is_stopping = true;
    uv_cond_signal(&keeper->stop);
    uv_mutex_unlock(&keeper->lock);
    uv_thread_join(&keeper->thread);
    uv_cond_destroy(&keeper->stop);
    uv_mutex_destroy(&keeper->lock);
}

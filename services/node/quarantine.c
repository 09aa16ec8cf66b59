#include "quarantine.h"

#include "base/log.h"
#include "host/watchdog.h"
#include "store/redis.h"
#include "value/pack.h"

static const double report_timeout_s = 2;

/* The node's own connection belongs to the thread at fault, so this makes another. */
static void suspend(void *url, const char *component, const char *method, const char *entity,
                    const char *cause)
{
    loka_buffer_t entry = { 0 }, request = { 0 }, reply = { 0 };
    loka_pack(&entry, LOKA_MAP_OF({ "method", loka_text(method) }, { "entity", loka_text(entity) },
                                  { "cause", loka_text(cause) }));
    loka_pack(&request, LOKA_LIST_OF(LOKA_LIST_OF(loka_text("suspended"), loka_text(component),
                                                  loka_raw_text(loka_buffer_slice(&entry)))));
    loka_error_t error;
    loka_slice_t argument = loka_buffer_slice(&request);
    loka_redis_blocking_t *redis = loka_redis_blocking_new(url, report_timeout_s, &error);
    bool is_suspended =
        redis && !loka_redis_blocking_call(redis, "define", &argument, 1, &reply, &error);
    loka_log_line(LOKA_LOG_ERROR, "the component %s %s in '%s' of %s, and %s%s", component, cause,
                  method, entity, is_suspended ? "is suspended" : "could not be suspended: ",
                  is_suspended ? "" : error.message);
    loka_redis_blocking_destroy(&redis);
    loka_buffer_free(&entry);
    loka_buffer_free(&request);
    loka_buffer_free(&reply);
}

void quarantine_start(const char *redis_url, loka_activity_t *activity, double turn_limit_s)
{
    loka_watchdog_start(&(loka_watchdog_options_t){ suspend, (void *)redis_url, turn_limit_s });
    loka_watchdog_watch(activity);
}

void quarantine_stop(void)
{
    loka_watchdog_unwatch();
    loka_watchdog_stop();
}

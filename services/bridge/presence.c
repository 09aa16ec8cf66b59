#include "presence.h"

#include "base/log.h"

#include <inttypes.h>
#include <math.h>

static const double announce_every_s = 0.4;
static const double timeout_s = 1.5;

static void on_announced(void *context, loka_value_t result, const loka_error_t *error)
{
    presence_t *presence = context;
    presence->is_calling = false;
    if (error && !presence->is_failing && !presence->is_leaving)
        loka_log_line(LOKA_LOG_WARNING, "cannot reach naming: %s", error->message);
    presence->is_failing = error != NULL;

    int64_t epoch = error ? presence->epoch : loka_value_int(result, 0);
    if (epoch != presence->epoch)
        loka_log_line(LOKA_LOG_INFO, "joined as bridge-%" PRId64, epoch);
    presence->epoch = epoch;
}

static void on_left(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)result;
    (void)error; /* The lease runs out in any case. */
    presence_t *presence = context;
    presence->has_left = true;
}

double presence_run(presence_t *presence, double now_s, size_t clients)
{
    if (presence->is_calling || presence->has_left)
        return INFINITY;
    if (presence->is_leaving && !presence->epoch) {
        presence->has_left = true;
        return INFINITY;
    }
    if (!presence->is_leaving && now_s < presence->announce_at_s)
        return presence->announce_at_s;

    presence->is_calling = true;
    presence->announce_at_s = now_s + announce_every_s;
    loka_value_t epoch = loka_int(presence->epoch);
    loka_value_t report = LOKA_MAP_OF({ "clients", loka_int((int64_t)clients) });
    if (presence->is_leaving)
        loka_courier_ask(presence->courier, "/naming", "leave", LOKA_LIST_OF(epoch), timeout_s,
                         on_left, presence);
    else
        loka_courier_ask(presence->courier, "/naming", "announce",
                         LOKA_LIST_OF(epoch, presence->details, report), timeout_s, on_announced,
                         presence);
    return INFINITY;
}

#include "value/event.h"

char *loka_watched_to_json(const loka_watched_t *event)
{
    return loka_value_to_json(LOKA_MAP_OF(
        { "environment", loka_text(event->environment) }, { "source", loka_text(event->source) },
        { "event", loka_text(event->event) }, { "value", event->value },
        { "time", loka_float(event->time_s) }, { "sequence", loka_int((int64_t)event->sequence) }));
}

static bool read_numbers(loka_value_t list, size_t count, double *out)
{
    if (list.type != LOKA_LIST || list.count != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (list.items[i].type != LOKA_FLOAT && list.items[i].type != LOKA_INT)
            return false;
        out[i] = loka_value_number(list.items[i], 0);
    }
    return true;
}

bool loka_pose_numbers(loka_value_t value, double out[7])
{
    return value.count == 2 && read_numbers(loka_value_get(value, "position"), 3, out) &&
           read_numbers(loka_value_get(value, "rotation"), 4, out + 3);
}

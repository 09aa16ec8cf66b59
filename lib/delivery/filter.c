#include "delivery/tap.h"

#include "protobuf.h"
#include "value/pack.h"

bool loka_filter_make(loka_filter_t *filter, loka_slice_t prefix, bool has_poses)
{
    const unsigned char *bytes = prefix.data;
    if (prefix.size > LOKA_TOPIC_MAX)
        return false;
    for (size_t i = 0; i < prefix.size; i++) {
        if (bytes[i] < ' ')
            return false;
        filter->prefix[i] = (char)bytes[i];
    }
    filter->prefix[prefix.size] = '\0';
    filter->has_poses = has_poses;
    return true;
}

/* What is left of the prefix after `name` and its slash; NULL when they differ. */
static const char *after(const char *prefix, const char *name)
{
    if (!prefix)
        return NULL;
    while (*name && *prefix == *name)
        prefix++, name++;
    if (!*prefix)
        return prefix;
    return !*name && *prefix == '/' ? prefix + 1 : NULL;
}

bool loka_filter_passes(const loka_filter_t *filter, const loka_tapped_t *event)
{
    const char *rest =
        after(after(after(filter->prefix, event->environment), event->source), event->event);
    return rest && !*rest && (filter->has_poses || !event->is_pose);
}

bool loka_filter_reaches(const loka_filter_t *filter, const char *environment)
{
    return after(filter->prefix, environment);
}

void loka_tapped_append(loka_buffer_t *out, const loka_tapped_t *event)
{
    Loka__V1__TapFrame frame = LOKA__V1__TAP_FRAME__INIT;
    frame.n_events = 1;
    frame.events = (loka_tapped_t *[]){ (loka_tapped_t *)event };
    loka_protobuf_append(out, &frame.base);
}

bool loka_tapped_read(const loka_tapped_t *event, loka_arena_t *arena, loka_watched_t *out)
{
    *out = (loka_watched_t){ event->environment, event->source, event->event, .time_s = event->time,
                             .sequence = event->sequence };
    return loka_unpack(arena, (loka_slice_t){ event->value.data, event->value.len }, &out->value,
                       NULL) == LOKA_OK;
}

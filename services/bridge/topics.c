#include "topics.h"

#include "base/map.h"
#include "base/memory.h"
#include "event.h"
#include "protobuf.h"
#include "value/event.h"

#include <sys/param.h>

enum { BACKLOG_MAX = 4 << 20 }; /* Past it a client's events are dropped, and it is told so. */
static const char json_root[] = "/json/";

typedef struct {
    loka_filter_t filter;
    uint64_t serial;
    int64_t number;
    bool is_certain;
} want_t;

typedef LOKA_ARRAY(want_t) wants_t;

struct audience {
    topics_t *topics;
    connection_t *connection;
    wants_t wants;
    loka_buffer_t frame;
    bool has_dropped;
};

struct topics {
    const loka_network_t *network;
    loka_tap_t *tap;
    wants_t binary, json; /* A JSON subscription's `number` is how much of the root it has. */
    LOKA_ARRAY(audience_t *) audiences;
    loka_arena_t arena;
    loka_buffer_t encoded;
};

static bool is_wanted(const wants_t *wants, const loka_tapped_t *event)
{
    LOKA_EACH (want, *wants)
        if (loka_filter_passes(&want->filter, event))
            return true;
    return false;
}

static void drop_want(topics_t *topics, wants_t *wants, want_t *want)
{
    loka_tap_remove(topics->tap, want->serial);
    *want = wants->items[--wants->count];
}

/* ---- Outside tools ---- */

static void change_want(topics_t *topics, wants_t *wants, loka_slice_t prefix, size_t root_size,
                        bool wanted)
{
    want_t fresh = { .number = (int64_t)root_size };
    if (!loka_filter_make(&fresh.filter, prefix, false))
        return;
    LOKA_EACH (want, *wants) {
        if (want->number == fresh.number && !strcmp(want->filter.prefix, fresh.filter.prefix)) {
            if (!wanted)
                drop_want(topics, wants, want);
            return;
        }
    }
    if (wanted) {
        fresh.serial = loka_tap_add(topics->tap, &fresh.filter);
        LOKA_PUSH(*wants, fresh);
    }
}

void topics_take_subscription(topics_t *topics, loka_slice_t topic, bool wanted)
{
    /* "" and "/" ask for Events, though they would let the JSON through as well. */
    size_t root_size = MIN(topic.size, strlen(json_root));
    bool is_json = root_size > 1 && !memcmp(topic.data, json_root, root_size);
    if (is_json)
        change_want(topics, &topics->json,
                    (loka_slice_t){ (const char *)topic.data + root_size, topic.size - root_size },
                    root_size, wanted);
    if (!is_json || root_size < strlen(json_root))
        change_want(topics, &topics->binary, topic, 0, wanted);
}

static void publish(topics_t *topics, const loka_tapped_t *event)
{
    bool as_binary = is_wanted(&topics->binary, event), as_json = is_wanted(&topics->json, event);
    loka_watched_t watched;
    loka_arena_reset(&topics->arena);
    if ((!as_binary && !as_json) || !loka_tapped_read(event, &topics->arena, &watched))
        return;
    const loka_network_t *network = topics->network;
    const char *json_topic = loka_arena_format(&topics->arena, "%s%s/%s/%s/", json_root,
                                               event->environment, event->source, event->event);
    const char *topic = json_topic + strlen(json_root);
    /* An entity called `json` that is in no environment must not reach those who expect JSON. */
    if (as_binary && strncmp(topic, json_root, strlen(json_root)) != 0) {
        topics->encoded.size = 0;
        event_encode(&watched, &topics->arena, &topics->encoded);
        network->publish(network->context, topic, loka_buffer_slice(&topics->encoded));
    }
    if (as_json) {
        char *json = loka_watched_to_json(&watched);
        network->publish(network->context, json_topic, loka_slice_of(json));
        free(json);
    }
}

/* ---- Clients ---- */

audience_t *audience_new(topics_t *topics, connection_t *connection)
{
    audience_t *audience = LOKA_NEW(audience_t);
    *audience = (audience_t){ topics, connection };
    LOKA_PUSH(topics->audiences, audience);
    return audience;
}

void audience_destroy(audience_t **audience)
{
    audience_t *self = *audience;
    if (!self)
        return;
    topics_t *topics = self->topics;
    for (size_t i = 0; i < topics->audiences.count; i++)
        if (topics->audiences.items[i] == self)
            topics->audiences.items[i] = topics->audiences.items[--topics->audiences.count];
    LOKA_EACH (want, self->wants)
        loka_tap_remove(topics->tap, want->serial);
    free(self->wants.items);
    loka_buffer_free(&self->frame);
    free(self);
    *audience = NULL;
}

static want_t *find_want(const audience_t *audience, int64_t number)
{
    LOKA_EACH (want, audience->wants)
        if (want->number == number)
            return want;
    return NULL;
}

listening_t audience_listen(audience_t *audience, int64_t number, const loka_filter_t *filter)
{
    loka_tap_t *tap = audience->topics->tap;
    want_t *want = find_want(audience, number);
    if (!want) {
        if (audience->wants.count == LISTENS_MAX)
            return LISTENING_FULL;
        LOKA_PUSH(audience->wants, (want_t){ *filter, loka_tap_add(tap, filter), number });
        return LISTENING_SOON;
    }
    if (want->is_certain)
        return LISTENING_STILL;
    want->is_certain = loka_tap_is_certain(tap, want->serial);
    return want->is_certain ? LISTENING_NOW : LISTENING_SOON;
}

void audience_unlisten(audience_t *audience, int64_t number)
{
    want_t *want = find_want(audience, number);
    if (want)
        drop_want(audience->topics, &audience->wants, want);
}

static bool has_room(const audience_t *audience)
{
    return connection_backlog(audience->connection) + audience->frame.size < BACKLOG_MAX;
}

static void add_gap(audience_t *audience, const char *cause)
{
    Loka__V1__TapFrame frame = LOKA__V1__TAP_FRAME__INIT;
    frame.gap = (char *)cause;
    loka_protobuf_append(&audience->frame, &frame.base);
}

static void flush(audience_t *audience)
{
    connection_t *connection = audience->connection;
    if (audience->frame.size && !connection->is_cut)
        connection->type->push(connection, loka_buffer_slice(&audience->frame));
    audience->frame.size = 0;
    if (audience->has_dropped && has_room(audience)) {
        audience->has_dropped = false;
        add_gap(audience, "this client reads too slowly");
    }
}

/* ---- From the tap ---- */

static void on_event(void *context, const loka_tapped_t *event)
{
    topics_t *topics = context;
    publish(topics, event);
    LOKA_EACH (slot, topics->audiences) {
        audience_t *audience = *slot;
        if (!is_wanted(&audience->wants, event))
            continue;
        audience->has_dropped |= !has_room(audience);
        if (!audience->has_dropped)
            loka_tapped_append(&audience->frame, event);
    }
}

static void on_gap(void *context, const char *cause)
{
    LOKA_EACH (audience, ((topics_t *)context)->audiences)
        add_gap(*audience, cause);
}

void topics_take_frame(topics_t *topics, loka_slice_t frame)
{
    loka_tap_take_frame(topics->tap, frame);
}

double topics_run(topics_t *topics, const loka_table_t *table, double now_s)
{
    double due_s = loka_tap_run(topics->tap, table, now_s);
    LOKA_EACH (audience, topics->audiences)
        flush(*audience);
    return due_s;
}

topics_t *topics_new(const loka_network_t *network, const loka_network_t *tap_network,
                     uint64_t seed)
{
    topics_t *topics = LOKA_NEW(topics_t);
    topics->network = network;
    topics->tap =
        loka_tap_new(&(loka_tap_options_t){ tap_network, seed, topics, on_event, on_gap });
    return topics;
}

void topics_destroy(topics_t **topics)
{
    topics_t *self = *topics;
    if (!self)
        return;
    loka_tap_destroy(&self->tap);
    free(self->binary.items);
    free(self->json.items);
    free(self->audiences.items);
    loka_arena_free(&self->arena);
    loka_buffer_free(&self->encoded);
    free(self);
    *topics = NULL;
}

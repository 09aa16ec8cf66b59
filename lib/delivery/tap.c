#include "delivery/tap.h"

#include "base/map.h"
#include "base/memory.h"
#include "protobuf.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static const double check_every_s = 0.25;
static const double silence_s = 4; /* Then the connection may be dead for good. */
static const double linger_s = 1;  /* For the last frames of a node that has left the table. */

typedef struct {
    uint32_t node;
    char *endpoint;
    uint64_t sequence; /* 0 before its first frame. */
    LOKA_ARRAY(uint64_t) serials;
    double quiet_s, absent_s;
    bool has_ended;
    bool is_late; /* It joined after the watching began, and has not confirmed the filters yet. */
} source_t;

struct loka_tap {
    loka_tap_options_t options;
    char topic[24];
    loka_map_t filters; /* Their topics, by serial. */
    uint64_t last_serial;
    LOKA_ARRAY(source_t) sources;
    bool has_begun; /* It has had sources since it last had no filter. */
    double ran_at_s;
    loka_arena_t arena;
};

static void subscribe(const loka_tap_t *tap, const char *topic, bool wanted)
{
    tap->options.network->subscribe(tap->options.network->context, topic, wanted);
}

static void follow(const loka_tap_t *tap, const source_t *source, bool wanted)
{
    tap->options.network->follow(tap->options.network->context, source->endpoint, wanted);
}

static void report_gap(const loka_tap_t *tap, const source_t *source, const char *what)
{
    char cause[128];
    snprintf(cause, sizeof cause, "node-%u %s", source->node, what);
    tap->options.on_gap(tap->options.context, cause);
}

loka_tap_t *loka_tap_new(const loka_tap_options_t *options)
{
    loka_tap_t *tap = LOKA_NEW(loka_tap_t);
    tap->options = *options;
    snprintf(tap->topic, sizeof tap->topic, "\t%" PRIx64 "\n", options->id);
    subscribe(tap, tap->topic, true);
    return tap;
}

static void free_source(source_t *source)
{
    free(source->endpoint);
    free(source->serials.items);
}

void loka_tap_destroy(loka_tap_t **tap)
{
    loka_tap_t *self = *tap;
    if (!self)
        return;
    char *topic;
    LOKA_MAP_EACH (topic, &self->filters)
        free(topic);
    loka_map_free(&self->filters);
    LOKA_EACH (source, self->sources)
        free_source(source);
    free(self->sources.items);
    loka_arena_free(&self->arena);
    free(self);
    *tap = NULL;
}

uint64_t loka_tap_add(loka_tap_t *tap, const loka_filter_t *filter)
{
    uint64_t serial = ++tap->last_serial;
    char *topic = loka_heap_format("\t%" PRIx64 "\t%" PRIu64 "\t%c%s\n", tap->options.id, serial,
                                   filter->has_poses ? 'p' : 'e', filter->prefix);
    loka_map_put(&tap->filters, serial, topic);
    subscribe(tap, topic, true);
    return serial;
}

void loka_tap_remove(loka_tap_t *tap, uint64_t serial)
{
    char *topic = loka_map_remove(&tap->filters, serial);
    subscribe(tap, topic, false);
    free(topic);
}

static bool has_serial(const source_t *source, uint64_t serial)
{
    LOKA_EACH (known, source->serials)
        if (*known == serial)
            return true;
    return false;
}

bool loka_tap_is_certain(const loka_tap_t *tap, uint64_t serial)
{
    LOKA_EACH (source, tap->sources)
        if (!source->has_ended && !has_serial(source, serial))
            return false;
    return tap->sources.count;
}

static source_t *find_source(const loka_tap_t *tap, uint32_t node)
{
    LOKA_EACH (source, tap->sources)
        if (source->node == node)
            return source;
    return NULL;
}

static void take_state(const loka_tap_t *tap, source_t *source, const Loka__V1__TapState *state)
{
    source->serials.count = 0;
    for (size_t i = 0; i < state->n_serials; i++)
        LOKA_PUSH(source->serials, state->serials[i]);
    source->has_ended = state->is_last;
    if (source->is_late && state->has_run)
        report_gap(tap, source, "was at work before it could be watched");
    source->is_late &= !state->has_run && state->n_serials < tap->filters.count;
}

void loka_tap_take_frame(loka_tap_t *tap, loka_slice_t bytes)
{
    loka_arena_reset(&tap->arena);
    const Loka__V1__TapFrame *frame =
        loka_protobuf_decode(&tap->arena, &loka__v1__tap_frame__descriptor, bytes);
    source_t *source = frame ? find_source(tap, frame->node) : NULL;
    if (!source)
        return;
    if (source->sequence && frame->sequence != source->sequence + 1)
        report_gap(tap, source, "sent events that did not arrive");
    source->sequence = frame->sequence;
    source->quiet_s = 0;
    if (frame->state)
        take_state(tap, source, frame->state);
    for (size_t i = 0; i < frame->n_events; i++)
        tap->options.on_event(tap->options.context, frame->events[i]);
}

static bool is_source(const loka_member_t *member)
{
    return member && member->kind == LOKA_NODE && member->state != LOKA_DEAD;
}

/* A node that starts again may have its old endpoint. */
static bool is_replaced(const source_t *source, const loka_table_t *table)
{
    LOKA_EACH (member, table->members)
        if (is_source(member) && !strcmp(member->stream, source->endpoint))
            return true;
    return false;
}

/* Returns whether it stays. */
static bool tend(loka_tap_t *tap, source_t *source, const loka_table_t *table, double elapsed_s)
{
    if (!tap->filters.count)
        return false;
    if (is_source(loka_table_member(table, source->node))) {
        source->quiet_s += elapsed_s;
        if (source->quiet_s > silence_s) {
            source->quiet_s = 0;
            follow(tap, source, true);
        }
        return true;
    }
    source->absent_s += elapsed_s;
    if (source->has_ended)
        return false;
    if (source->absent_s < linger_s && !is_replaced(source, table))
        return true;
    report_gap(tap, source, "has died");
    return false;
}

double loka_tap_run(loka_tap_t *tap, const loka_table_t *table, double now_s)
{
    /* While this process was not running, it could not have heard. */
    double elapsed_s = fmin(now_s - tap->ran_at_s, check_every_s);
    tap->ran_at_s = now_s;
    if (!table)
        return INFINITY;

    tap->has_begun = tap->filters.count && (tap->has_begun || tap->sources.count);
    for (size_t i = tap->sources.count; i--;) {
        source_t *source = &tap->sources.items[i];
        if (tend(tap, source, table, elapsed_s))
            continue;
        follow(tap, source, false);
        free_source(source);
        *source = tap->sources.items[--tap->sources.count];
    }
    if (!tap->filters.count)
        return INFINITY;
    LOKA_EACH (member, table->members) {
        if (!is_source(member) || find_source(tap, member->epoch))
            continue;
        source_t source = { member->epoch, loka_heap_text(member->stream),
                            .is_late = tap->has_begun };
        LOKA_PUSH(tap->sources, source);
        follow(tap, &source, true);
    }
    return now_s + check_every_s;
}

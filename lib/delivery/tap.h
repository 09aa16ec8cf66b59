/* Gets the events that pass a set of filters from every node, each once; tap.proto has the wire.
 * One thread. The callbacks may add and remove filters. */
#ifndef LOKA_DELIVERY_TAP_H
#define LOKA_DELIVERY_TAP_H

#include "base/arena.h"
#include "delivery/port.h"
#include "delivery/table.h"
#include "loka/v1/tap.pb-c.h"

#include <loka/watch.h>

/* Three names, each with its slash. */
enum { LOKA_TOPIC_MAX = 3 * (LOKA_NAME_MAX + 1) };

typedef Loka__V1__TapEvent loka_tapped_t;

typedef struct {
    bool has_poses;
    char prefix[LOKA_TOPIC_MAX + 1];
} loka_filter_t;

/* False for a prefix that no topic can have. */
bool loka_filter_make(loka_filter_t *filter, loka_slice_t prefix, bool has_poses);
bool loka_filter_passes(const loka_filter_t *filter, const loka_tapped_t *event);
/* Whether anything from that environment could pass. */
bool loka_filter_reaches(const loka_filter_t *filter, const char *environment);

/* Appends a TapFrame of that one event. Frames that are joined end to end read as one. */
void loka_tapped_append(loka_buffer_t *out, const loka_tapped_t *event);
/* `*out` borrows from the event and the arena. False when its value is malformed. */
bool loka_tapped_read(const loka_tapped_t *event, loka_arena_t *arena, loka_watched_t *out);

typedef struct loka_tap loka_tap_t;

typedef struct {
    const loka_network_t *network; /* Nothing else may follow or subscribe on it. */
    uint64_t id;                   /* Random. */
    void *context;
    void (*on_event)(void *context, const loka_tapped_t *event);
    void (*on_gap)(void *context, const char *cause);
} loka_tap_options_t;

loka_tap_t *loka_tap_new(const loka_tap_options_t *options);
/* It does not use the network. */
void loka_tap_destroy(loka_tap_t **tap);

/* Returns the filter's serial number, which is never 0. */
uint64_t loka_tap_add(loka_tap_t *tap, const loka_filter_t *filter);
void loka_tap_remove(loka_tap_t *tap, uint64_t serial);
/* Every node has the filter, and all that they published before they had it has arrived. */
bool loka_tap_is_certain(const loka_tap_t *tap, uint64_t serial);

void loka_tap_take_frame(loka_tap_t *tap, loka_slice_t frame);
/* `table` may be NULL. Returns the steady time by which to run again. */
double loka_tap_run(loka_tap_t *tap, const loka_table_t *table, double now_s);

#endif

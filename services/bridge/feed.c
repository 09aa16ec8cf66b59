#include "feed.h"

#include "base/map.h"
#include "delta.h"

#include <math.h>

enum {
    TICKS_PER_S = 30,
    LAG_BYTES = 64 << 10, /* A client is behind with this much unsent... */
    LAG_TICKS = 8,        /* ...on top of this many frames like the present one. */
    DRAINED_BYTES = 16 << 10,
    MISSED_EVENTS_MAX = 8 << 20, /* Bytes. */
};

static const double gather_s = 0.004; /* Nodes publish together, but not in the same instant. */
static const double linger_s = 5;     /* A page that is loaded again finds the mirror ready. */

typedef LOKA_ARRAY(watch_t *) watches_t;

typedef struct {
    char *environment;
    loka_replica_t *replica;
    delta_t *delta;
    watches_t live, behind, quiet;
    bool is_ready;
    loka_buffer_t whole;  /* The frame that starts a watcher; empty when out of date. */
    loka_buffer_t missed; /* Events since the watcher that is furthest behind, as frame pieces. */
    uint64_t missed_from; /* Where `missed` starts, among the bytes of all events so far. */
    double used_at_s;
} feed_t;

struct watch {
    feed_t *feed;
    connection_t *connection;
    watches_t *list;
    size_t index;
    uint64_t missed_from; /* These two count while it is behind. */
    bool has_drained;
};

struct feeds {
    loka_follower_t *follower;
    loka_names_t by_environment;
    LOKA_ARRAY(feed_t *) all;
    double flush_at_s; /* Infinite while nothing has changed. */
    double flushed_tick;
    loka_buffer_t frame;
};

/* ---- Watches ---- */

static void unlist(watch_t *watch)
{
    watch_t *last = watch->list->items[--watch->list->count];
    watch->list->items[watch->index] = last;
    last->index = watch->index;
}

static void move_to(watch_t *watch, watches_t *list)
{
    if (watch->list)
        unlist(watch);
    watch->list = list;
    watch->has_drained = false;
    watch->index = list->count;
    LOKA_PUSH(*list, watch);
    watch->missed_from = watch->feed->missed_from + watch->feed->missed.size;
}

static feed_t *open_feed(feeds_t *feeds, const char *environment)
{
    feed_t *feed = loka_names_get(&feeds->by_environment, environment);
    if (feed)
        return feed;
    loka_follower_open(feeds->follower, environment);
    feed = LOKA_NEW(feed_t);
    feed->environment = loka_heap_text(environment);
    feed->replica = loka_follower_replica(feeds->follower, environment);
    feed->delta = delta_new(feed->replica);
    loka_names_put(&feeds->by_environment, feed->environment, feed);
    LOKA_PUSH(feeds->all, feed);
    return feed;
}

static void close_feed(feeds_t *feeds, feed_t *feed)
{
    loka_names_remove(&feeds->by_environment, feed->environment);
    delta_destroy(&feed->delta);
    loka_follower_close(feeds->follower, feed->environment);
    free(feed->live.items);
    free(feed->behind.items);
    free(feed->quiet.items);
    loka_buffer_free(&feed->whole);
    loka_buffer_free(&feed->missed);
    free(feed->environment);
    free(feed);
}

watch_t *watch_new(feeds_t *feeds, const char *environment, connection_t *connection)
{
    watch_t *watch = LOKA_NEW(watch_t);
    watch->feed = open_feed(feeds, environment);
    watch->connection = connection;
    move_to(watch, connection ? &watch->feed->behind : &watch->feed->quiet);
    return watch;
}

void watch_destroy(watch_t **watch)
{
    if (!*watch)
        return;
    unlist(*watch);
    free(*watch);
    *watch = NULL;
}

const char *watch_environment(const watch_t *watch)
{
    return watch->feed->environment;
}

const loka_replica_t *watch_replica(const watch_t *watch)
{
    return watch->feed->is_ready ? watch->feed->replica : NULL;
}

/* ---- Sending ---- */

/* Loops over watchers run backwards, since moving one puts the last in its place. */
static void send_to_live(feed_t *feed, loka_slice_t frame)
{
    size_t limit = LAG_BYTES + LAG_TICKS * frame.size;
    for (size_t i = feed->live.count; i-- > 0;) {
        connection_t *connection = feed->live.items[i]->connection;
        size_t backlog = connection_backlog(connection);
        if (backlog <= DRAINED_BYTES)
            connection->allowance = 0;
        if (backlog > limit + connection->allowance)
            move_to(feed->live.items[i], &feed->behind);
        else if (!connection->is_cut)
            connection->type->push(connection, frame);
    }
}

/* Keeps only the events that someone still waits for. */
static void trim_missed(feed_t *feed)
{
    uint64_t end = feed->missed_from + feed->missed.size, oldest = end;
    for (size_t i = feed->behind.count; i-- > 0;) {
        watch_t *watch = feed->behind.items[i];
        if (end - watch->missed_from > MISSED_EVENTS_MAX) {
            connection_cut(watch->connection, "too slow: more than 8 MiB of events were waiting");
            move_to(watch, &feed->quiet);
        } else if (watch->missed_from < oldest) {
            oldest = watch->missed_from;
        }
    }
    size_t dropped = oldest - feed->missed_from;
    feed->missed_from = oldest;
    feed->missed.size -= dropped;
    if (!feed->missed.size)
        loka_buffer_free(&feed->missed);
    else if (dropped)
        memmove(feed->missed.data, feed->missed.data + dropped, feed->missed.size);
}

static void flush(feeds_t *feeds, feed_t *feed, double wall_s)
{
    if (delta_is_empty(feed->delta))
        return;
    if (feed->live.count) {
        feeds->frame.size = 0;
        delta_write(feed->delta, &(loka_frame_header_t){ feed->environment, wall_s },
                    &feeds->frame);
        send_to_live(feed, loka_buffer_slice(&feeds->frame));
    }
    if (feed->behind.count) {
        loka_slice_t events = delta_events(feed->delta);
        loka_buffer_append(&feed->missed, events.data, events.size);
    }
    trim_missed(feed);
    delta_clear(feed->delta);
    loka_buffer_free(&feed->whole);
}

static void send_whole(feeds_t *feeds, watch_t *watch, double wall_s)
{
    feed_t *feed = watch->feed;
    if (!feed->whole.size) {
        loka_frame_header_t header = { feed->environment, wall_s, .reset = true, .ready = true };
        delta_write_whole(feed->delta, &header, &feed->whole);
    }
    size_t skipped = watch->missed_from - feed->missed_from;
    feeds->frame.size = 0;
    loka_buffer_append(&feeds->frame, feed->whole.data, feed->whole.size);
    if (feed->missed.size)
        loka_buffer_append(&feeds->frame, feed->missed.data + skipped, feed->missed.size - skipped);

    watch->connection->type->push(watch->connection, loka_buffer_slice(&feeds->frame));
    watch->connection->allowance += feeds->frame.size;
    move_to(watch, &feed->live);
}

/* Before anything is sent, or a busy environment would keep its watchers out of all others. */
static void note_drained(feed_t *feed)
{
    LOKA_EACH (watch, feed->behind) {
        connection_t *connection = (*watch)->connection;
        (*watch)->has_drained =
            !connection->is_cut && connection_backlog(connection) <= DRAINED_BYTES;
        if ((*watch)->has_drained)
            connection->allowance = 0;
    }
}

/* Only between ticks' frames, so that the next one follows on from what it sends. */
static void catch_up(feeds_t *feeds, feed_t *feed, double wall_s)
{
    if (!feed->is_ready || !delta_is_empty(feed->delta))
        return;
    for (size_t i = feed->behind.count; i-- > 0;)
        if (feed->behind.items[i]->has_drained)
            send_whole(feeds, feed->behind.items[i], wall_s);
}

/* ---- Ticks ---- */

/* Soon after the first change, but only once in each of the nodes' ticks. */
static double next_flush_s(const feeds_t *feeds, loka_time_t now)
{
    double tick = floor(now.wall_s * TICKS_PER_S);
    double wait_s = tick == feeds->flushed_tick ? (tick + 1) / TICKS_PER_S - now.wall_s : 0;
    return now.steady_s + wait_s + gather_s;
}

/* A name that is no environment does not linger, so that clients cannot pile up mirrors. */
static bool is_wanted(feed_t *feed, double now_s)
{
    if (feed->live.count || feed->behind.count || feed->quiet.count) {
        feed->used_at_s = now_s;
        return true;
    }
    return loka_replica_count(feed->replica) && now_s < feed->used_at_s + linger_s;
}

static void close_unwanted(feeds_t *feeds, double now_s)
{
    for (size_t i = feeds->all.count; i-- > 0;) {
        if (!is_wanted(feeds->all.items[i], now_s)) {
            close_feed(feeds, feeds->all.items[i]);
            feeds->all.items[i] = feeds->all.items[--feeds->all.count];
        }
    }
}

double feeds_run(feeds_t *feeds, loka_time_t now)
{
    close_unwanted(feeds, now.steady_s);
    LOKA_EACH (feed, feeds->all) {
        if (!(*feed)->is_ready)
            (*feed)->is_ready = loka_follower_is_ready(feeds->follower, (*feed)->environment);
        note_drained(*feed);
    }
    if (now.steady_s >= feeds->flush_at_s) {
        feeds->flush_at_s = INFINITY;
        feeds->flushed_tick = floor(now.wall_s * TICKS_PER_S);
        LOKA_EACH (feed, feeds->all)
            flush(feeds, *feed, now.wall_s);
    }
    LOKA_EACH (feed, feeds->all) {
        catch_up(feeds, *feed, now.wall_s);
        if (isinf(feeds->flush_at_s) && !delta_is_empty((*feed)->delta))
            feeds->flush_at_s = next_flush_s(feeds, now);
    }
    return feeds->flush_at_s;
}

feeds_t *feeds_new(loka_follower_t *follower)
{
    feeds_t *feeds = LOKA_NEW(feeds_t);
    feeds->follower = follower;
    feeds->flush_at_s = INFINITY;
    return feeds;
}

void feeds_destroy(feeds_t **feeds)
{
    feeds_t *self = *feeds;
    if (!self)
        return;
    LOKA_EACH (feed, self->all)
        close_feed(self, *feed);
    free(self->all.items);
    loka_names_free(&self->by_environment);
    loka_buffer_free(&self->frame);
    free(self);
    *feeds = NULL;
}

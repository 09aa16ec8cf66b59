#include "mirror/mirror.h"

#include "protobuf.h"

#include <math.h>

static const double ask_pause_s = 0.1; /* So that a run of faults cannot flood a node. */
static const double tombstone_life_s = 60;

typedef enum {
    UNHEARD,  /* Our subscription may not have reached the node. */
    WAITING,  /* Its frames wait for a snapshot. */
    UNBROKEN, /* Its frames are applied as they come. */
} stream_state_t;

typedef struct {
    uint32_t node;
    stream_state_t state;
    uint64_t heard;    /* The number of the last frame to arrive. */
    uint64_t missed;   /* The last that may not have; a snapshot must include it. */
    uint64_t applied;  /* The last whose state the replica has. */
    uint64_t reported; /* The last that this round's snapshot includes. */
    uint64_t horizon;
    uint64_t asked_round, answered_round; /* `asked_round` is 0 while no call is open. */
    bool has_spoken;                      /* Since the last run. */
    double silent_at_s, may_ask_at_s;
    LOKA_ARRAY(loka_buffer_t) backlog;
    size_t backlog_size;
} stream_t;

struct loka_mirror {
    loka_mirror_options_t options;
    loka_replica_t *replica;
    LOKA_ARRAY(stream_t) streams;
    bool is_whole, is_ready, is_in_round;
    uint64_t round;
    uint64_t needed_horizon;
    double age_at_s;
};

loka_mirror_t *loka_mirror_new(const loka_mirror_options_t *options)
{
    loka_mirror_t *mirror = LOKA_NEW(loka_mirror_t);
    mirror->options = *options;
    mirror->replica = loka_replica_new();
    return mirror;
}

static void drop_backlog(stream_t *stream)
{
    LOKA_EACH (bytes, stream->backlog)
        loka_buffer_free(bytes);
    free(stream->backlog.items);
    memset(&stream->backlog, 0, sizeof stream->backlog);
    stream->backlog_size = 0;
}

void loka_mirror_destroy(loka_mirror_t **mirror)
{
    if (!*mirror)
        return;
    LOKA_EACH (stream, (*mirror)->streams)
        drop_backlog(stream);
    free((*mirror)->streams.items);
    loka_replica_destroy(&(*mirror)->replica);
    free(*mirror);
    *mirror = NULL;
}

bool loka_mirror_is_ready(const loka_mirror_t *mirror)
{
    return mirror->is_ready;
}

bool loka_mirror_is_settled(const loka_mirror_t *mirror)
{
    return mirror->is_ready && !mirror->is_in_round;
}

loka_replica_t *loka_mirror_replica(const loka_mirror_t *mirror)
{
    return mirror->replica;
}

static stream_t *find_stream(const loka_mirror_t *mirror, uint32_t node)
{
    LOKA_EACH (stream, mirror->streams)
        if (stream->node == node)
            return stream;
    return NULL;
}

static void begin_round(loka_mirror_t *mirror)
{
    mirror->is_in_round = true;
    loka_replica_begin_round(mirror->replica, ++mirror->round);
}

static void raise_to(uint64_t *number, uint64_t floor)
{
    if (*number < floor)
        *number = floor;
}

static bool lists(const loka_roster_t *roster, uint32_t node)
{
    for (size_t i = 0; i < roster->count; i++)
        if (roster->nodes[i] == node)
            return true;
    return false;
}

void loka_mirror_set_roster(loka_mirror_t *mirror, const loka_roster_t *roster)
{
    size_t kept = 0;
    LOKA_EACH (stream, mirror->streams) {
        if (lists(roster, stream->node))
            mirror->streams.items[kept++] = *stream;
        else
            drop_backlog(stream);
    }
    mirror->streams.count = kept;
    for (size_t i = 0; i < roster->count; i++)
        if (!find_stream(mirror, roster->nodes[i]))
            LOKA_PUSH(mirror->streams, (stream_t){ roster->nodes[i], .has_spoken = true });

    mirror->is_whole = roster->is_whole;
    raise_to(&mirror->needed_horizon, roster->greatest_placement);
    begin_round(mirror);
}

/* ---- Frames ---- */

static void apply(loka_mirror_t *mirror, stream_t *stream, const Loka__V1__Frame *frame)
{
    if (frame->sequence > stream->applied)
        loka_replica_apply(mirror->replica, frame);
    else
        loka_replica_apply_overtaken(mirror->replica, frame);
    raise_to(&stream->applied, frame->sequence);
    raise_to(&stream->horizon, frame->horizon);
}

static void keep(stream_t *stream, const Loka__V1__Frame *frame)
{
    loka_buffer_t bytes = { 0 };
    loka_protobuf_append(&bytes, &frame->base);
    LOKA_PUSH(stream->backlog, bytes);
    stream->backlog_size += bytes.capacity;
}

void loka_mirror_take_frame(loka_mirror_t *mirror, const Loka__V1__Frame *frame)
{
    stream_t *stream = find_stream(mirror, frame->node);
    if (!stream)
        return;
    stream->has_spoken = true;

    bool is_repeat = !frame->n_removed && !frame->n_entities && !frame->moving && !frame->resting &&
                     !frame->n_events;
    uint64_t previous = is_repeat ? frame->sequence : frame->sequence - 1;
    bool is_useless = previous < stream->heard; /* The node has started counting again. */
    bool is_full = stream->backlog_size > LOKA_MIRROR_BACKLOG_MAX;
    if (is_useless || is_full)
        drop_backlog(stream);
    if (stream->state == UNHEARD || previous != stream->heard || is_full) {
        stream->state = WAITING;
        stream->missed = previous;
        begin_round(mirror);
    }

    stream->heard = frame->sequence;
    if (stream->state == UNBROKEN)
        apply(mirror, stream, frame);
    else
        keep(stream, frame);
}

/* ---- Snapshots ---- */

static void resume(loka_mirror_t *mirror, stream_t *stream, const Loka__V1__Frame *snapshot)
{
    loka_replica_apply(mirror->replica, snapshot);
    stream->state = UNBROKEN;
    stream->applied = snapshot->sequence;
    raise_to(&stream->horizon, snapshot->horizon);

    loka_arena_t arena = { 0 };
    LOKA_EACH (bytes, stream->backlog) {
        const Loka__V1__Frame *frame = loka_frame_decode(&arena, loka_buffer_slice(bytes));
        if (frame)
            apply(mirror, stream, frame);
        loka_arena_reset(&arena);
    }
    loka_arena_free(&arena);
    drop_backlog(stream);
}

static void count_answer(loka_mirror_t *mirror, stream_t *stream, const Loka__V1__Frame *snapshot)
{
    stream->answered_round = mirror->round;
    stream->reported = snapshot->sequence;
    raise_to(&stream->horizon, snapshot->horizon);
    raise_to(&mirror->needed_horizon, snapshot->departure);
    for (size_t i = 0; i < snapshot->n_entities; i++) {
        loka_reflection_t *member = loka_replica_get(mirror->replica, snapshot->entities[i]->id);
        if (member)
            member->reported_round = mirror->round;
    }
}

void loka_mirror_take_snapshot(loka_mirror_t *mirror, uint32_t node,
                               const Loka__V1__Frame *snapshot)
{
    stream_t *stream = find_stream(mirror, node);
    if (!stream || !stream->asked_round)
        return;
    bool is_timely = stream->asked_round == mirror->round;
    stream->asked_round = 0;
    if (!snapshot || snapshot->node != node || stream->state == UNHEARD ||
        snapshot->sequence < stream->missed) {
        if (is_timely)
            begin_round(mirror);
        return;
    }

    /* One that an unbroken stream has overtaken only says who is there. */
    if (stream->state == WAITING || snapshot->sequence >= stream->applied)
        resume(mirror, stream, snapshot);
    if (is_timely)
        count_answer(mirror, stream, snapshot);
}

/* ---- Rounds ---- */

static bool is_round_complete(const loka_mirror_t *mirror)
{
    LOKA_EACH (stream, mirror->streams)
        if (stream->answered_round != mirror->round || stream->applied < stream->reported ||
            stream->horizon < mirror->needed_horizon)
            return false;
    return mirror->is_whole;
}

static bool is_claimed(const loka_mirror_t *mirror, const loka_reflection_t *member)
{
    if (member->reported_round == mirror->round)
        return true;
    const stream_t *stream = find_stream(mirror, member->node);
    return stream && member->published_round == mirror->round &&
           member->sequence > stream->reported;
}

static void end_round(loka_mirror_t *mirror)
{
    LOKA_ARRAY(loka_reflection_t *) unclaimed = { 0 };
    loka_reflection_t *member;
    for (size_t cursor = 0; (member = loka_replica_next(mirror->replica, &cursor));)
        if (!is_claimed(mirror, member))
            LOKA_PUSH(unclaimed, member);
    LOKA_EACH (gone, unclaimed)
        loka_replica_remove(mirror->replica, *gone);
    free(unclaimed.items);
    mirror->is_in_round = false;
    mirror->is_ready = true;
}

static void listen_to(loka_mirror_t *mirror, stream_t *stream, double now_s)
{
    bool is_silent = !stream->has_spoken && now_s >= stream->silent_at_s;
    if (stream->has_spoken || is_silent)
        stream->silent_at_s = now_s + LOKA_MIRROR_SILENCE_S;
    stream->has_spoken = false;
    if (is_silent) {
        stream->state = UNHEARD;
        begin_round(mirror);
        mirror->options.on_silence(mirror->options.context, stream->node);
    }
}

double loka_mirror_run(loka_mirror_t *mirror, double now_s)
{
    if (now_s >= mirror->age_at_s) {
        loka_replica_age_tombstones(mirror->replica);
        mirror->age_at_s = now_s + tombstone_life_s;
    }

    double due_s = mirror->age_at_s;
    bool hears_all = true;
    LOKA_EACH (stream, mirror->streams) {
        listen_to(mirror, stream, now_s);
        hears_all &= stream->state != UNHEARD;
        due_s = fmin(due_s, stream->silent_at_s);
    }

    /* The last node to be heard will start another round, so until then only repairs are urgent. */
    LOKA_EACH (stream, mirror->streams) {
        bool is_wanted = hears_all || (mirror->is_ready && stream->state == WAITING);
        if (!is_wanted || stream->asked_round || stream->answered_round == mirror->round)
            continue;
        if (now_s < stream->may_ask_at_s) {
            due_s = fmin(due_s, stream->may_ask_at_s);
            continue;
        }
        stream->asked_round = mirror->round;
        stream->may_ask_at_s = now_s + ask_pause_s;
        mirror->options.ask(mirror->options.context, stream->node);
    }

    if (mirror->is_in_round && is_round_complete(mirror))
        end_round(mirror);
    return due_s;
}

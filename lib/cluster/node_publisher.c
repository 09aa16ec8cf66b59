/* One numbered stream for each environment that someone subscribes to.
 *
 * Changes conflate until the tick. What an entity is made of, and the state that an event follows,
 * go at once. An update that depends on a commit waits for it in the outbox, as bytes. */
#include "cluster/node_state.h"

#include <math.h>
#include <sys/param.h>

enum { FRAME_BYTES = 1 << 20, TICKS_TO_REST = 4 };
/* On the wall clock, so that the frames of all nodes reach a bridge together. */
static const double tick_s = 1.0 / 30;
static const double beat_s = 1;
/* After a snapshot its mirror waits for the horizon, so a new one is worth a frame. */
static const double syncing_s = 5;

typedef struct stream {
    loka_frame_writer_t writer;
    uint64_t first_sequence, sequence;
    double sent_at_s, asked_at_s;
    bool is_filled, holds_removals, is_due;
    char *topic;
    char name[];
} stream_t;

static void send_frame(loka_node_t *node, stream_t *stream)
{
    publisher_t *publisher = &node->publisher;
    if (!loka_frame_is_empty(&stream->writer)) {
        stream->sequence++;
        publisher->frames++;
    }
    publisher->frame.size = 0;
    loka_frame_finish(&stream->writer,
                      &(loka_frame_header_t){ stream->name, node->now.wall_s, node->epoch,
                                              stream->sequence, publisher->announced_horizon },
                      &publisher->frame);
    const loka_network_t *network = node->options.network;
    if (node->epoch)
        network->publish(network->context, stream->topic, loka_buffer_slice(&publisher->frame));
    stream->sent_at_s = node->now.steady_s;
    stream->is_due = false;
}

static void list_stream(loka_node_t *node, stream_t *stream)
{
    if (!stream->is_filled)
        LOKA_PUSH(node->publisher.filled, stream);
    stream->is_filled = true;
}

/* Readers take a frame's removals first, so those do not share one with anything else. */
static loka_frame_writer_t *writer_for(loka_node_t *node, stream_t *stream, bool is_removal)
{
    if (!loka_frame_is_empty(&stream->writer) &&
        (stream->holds_removals != is_removal || stream->writer.pieces.size >= FRAME_BYTES))
        send_frame(node, stream);
    stream->holds_removals = is_removal;
    list_stream(node, stream);
    return &stream->writer;
}

static void send_filled(loka_node_t *node)
{
    LOKA_EACH (stream, node->publisher.filled) {
        (*stream)->is_filled = false;
        if ((*stream)->is_due || !loka_frame_is_empty(&(*stream)->writer))
            send_frame(node, *stream);
    }
    node->publisher.filled.count = 0;
}

static void set_stream(loka_node_t *node, const char *name, stream_t *stream)
{
    loka_environment_t *environment = loka_realm_environment(node->realm, name);
    if (environment) {
        environment->own = stream;
        environment->is_watched = stream || node_is_tapped(node, name);
    }
}

void node_link_stream(loka_node_t *node, loka_environment_t *environment)
{
    if (!environment->own &&
        (node->publisher.streams.map.count || node->taps.all.count || environment->is_watched))
        set_stream(node, environment->name,
                   loka_names_get(&node->publisher.streams, environment->name));
}

static void free_stream(stream_t *stream)
{
    loka_frame_writer_free(&stream->writer);
    free(stream->topic);
    free(stream);
}

void node_on_subscription(void *context, loka_slice_t topic, bool wanted)
{
    loka_node_t *node = context;
    publisher_t *publisher = &node->publisher;
    if (topic.size && *(const char *)topic.data == '\t') {
        node_on_tap_subscription(node, topic, wanted);
        return;
    }
    char name[LOKA_NAME_MAX + 1] = "";
    if (!topic.size || topic.size > sizeof name ||
        ((const char *)topic.data)[topic.size - 1] != '/')
        return;
    memcpy(name, topic.data, topic.size - 1);

    stream_t *stream = loka_names_get(&publisher->streams, name);
    if (wanted && !stream) {
        stream = loka_heap_zeroed(sizeof *stream + topic.size);
        memcpy(stream->name, name, topic.size);
        stream->topic = loka_heap_format("%s/", name);
        stream->first_sequence = stream->sequence = publisher->frames += 2;
        loka_names_put(&publisher->streams, stream->name, stream);
    }
    if (wanted) {
        stream->is_due = true;
        list_stream(node, stream);
    } else if (stream) {
        send_filled(node);
        free_stream(loka_names_remove(&publisher->streams, name));
    }
    set_stream(node, name, wanted ? stream : NULL);
}

static void put_entity(loka_node_t *node, loka_buffer_t *out, const loka_entity_t *entity,
                       bool is_whole, uint64_t parts, bool has_body)
{
    loka_buffer_t *packed = &node->publisher.parts;
    loka_frame_part_t list[LOKA_FRAME_PARTS_MAX];
    size_t count = 0;
    packed->size = 0;
    for (parts &= loka_entity_visible_parts(entity); parts; parts &= parts - 1, count++) {
        size_t start = packed->size;
        list[count].component =
            loka_entity_pack_part(entity, (size_t)__builtin_ctzll(parts), packed);
        list[count].attributes.size = packed->size - start;
    }
    for (size_t i = 0, start = 0; i < count; start += list[i++].attributes.size)
        list[i].attributes.data = packed->data + start;

    loka_extent_t extent;
    has_body = has_body && loka_entity_extent(entity, &extent);
    const resident_t *resident = resident_of(entity);
    loka_frame_put_entity(
        out, &(loka_frame_entity_t){ resident->id, node_placement(node, resident),
                                     is_whole ? entity->name : NULL, list, count,
                                     has_body ? &(loka_frame_body_t){ extent.pose, extent.parent,
                                                                      extent.scale, extent.size }
                                              : NULL });
}

/* An update's `ticket` tells whether it is a removal, and its origin which stream it is for. */
static void hold_piece(loka_node_t *node, resident_t *resident, const stream_t *stream,
                       bool is_removal)
{
    loka_message_t *update = loka_message_new(
        &node->pool, LOKA_MESSAGE_UPDATE,
        &(loka_request_t){ stream->name, .arguments = loka_buffer_slice(&node->publisher.piece) });
    update->sender = resident->id;
    update->ticket = is_removal;
    update->request.origin.id = stream->first_sequence;
    update->needs = resident->needs;
    resident->has_held_update = true;
    node_post(node, update);
}

void node_publish_at_once(loka_node_t *node, loka_entity_t *entity)
{
    resident_t *resident = resident_of(entity);
    stream_t *stream = entity->environment->own;
    bool is_whole = resident->shows_whole;
    bool has_body = is_whole || resident->shows_body || resident->shows_pose;
    uint64_t parts = is_whole ? UINT64_MAX : resident->unpublished_parts;
    resident->unpublished_parts = 0;
    resident->shows_whole = resident->shows_body = resident->shows_pose = false;
    if (!stream || resident->is_gone || (!has_body && !parts))
        return;
    if (has_body)
        resident->ticks_to_rest = 0; /* A body's pose is exact. */
    if (resident->needs <= node->ledger.committed) {
        put_entity(node, &writer_for(node, stream, false)->pieces, entity, is_whole, parts,
                   has_body);
        return;
    }
    node->publisher.piece.size = 0;
    put_entity(node, &node->publisher.piece, entity, is_whole, parts, has_body);
    hold_piece(node, resident, stream, false);
}

void node_publish_changes(loka_node_t *node, loka_entity_t *entity, const loka_changes_t *changes)
{
    resident_t *resident = resident_of(entity);
    if (changes->structure) {
        resident->shows_whole = true;
        node_publish_at_once(node, entity);
        return;
    }
    resident->unpublished_parts |= changes->shared_parts;
    resident->shows_body |= changes->body;
    resident->shows_pose |= changes->pose;
    if (resident->is_listed || !(changes->shared_parts || changes->body || changes->pose))
        return;
    publisher_t *publisher = &node->publisher;
    if (!publisher->changed.count)
        publisher->tick_at_s = node->now.steady_s + tick_s - fmod(node->now.wall_s, tick_s);
    resident->is_listed = true;
    LOKA_PUSH(publisher->changed, resident->id);
}

void node_publish_removal(loka_node_t *node, loka_entity_t *entity, const loka_environment_t *from)
{
    if (!from->own)
        return;
    resident_t *resident = resident_of(entity);
    node->publisher.piece.size = 0;
    loka_frame_put_removal(&node->publisher.piece, resident->id, node_placement(node, resident));
    hold_piece(node, resident, from->own, true);
}

void node_publish(loka_node_t *node, const loka_message_t *message)
{
    const loka_request_t *request = &message->request;
    stream_t *stream = loka_names_get(&node->publisher.streams, request->target);
    if (message->kind == LOKA_MESSAGE_EVENT) {
        node_tap_event(node, message);
        if (stream && !request->stream)
            loka_frame_put_event(&writer_for(node, stream, false)->pieces,
                                 &(loka_frame_event_t){ request->caller, request->method.text,
                                                        request->arguments, message->time_s,
                                                        message->ticket });
        return;
    }
    loka_entity_t *entity = node_find(node, message->sender);
    if (entity)
        resident_of(entity)->has_held_update = false;
    /* What changed while nobody watched is only in snapshots, which an older update would undo. */
    if (stream && stream->first_sequence == request->origin.id)
        loka_buffer_append(&writer_for(node, stream, message->ticket)->pieces,
                           request->arguments.data, request->arguments.size);
}

/* Returns whether the entity has more to publish at later ticks. */
static bool publish_at_tick(loka_node_t *node, loka_entity_t *entity)
{
    resident_t *resident = resident_of(entity);
    stream_t *stream = entity->environment->own;
    /* One update at a time waits for Redis, however long that takes. */
    if (resident->has_held_update)
        return true;
    bool is_moving = resident->shows_pose;
    bool has_stopped = !is_moving && resident->ticks_to_rest && !--resident->ticks_to_rest;
    loka_extent_t extent;
    if (stream && (is_moving || has_stopped) && !resident->shows_body &&
        resident->needs <= node->ledger.committed && loka_entity_extent(entity, &extent)) {
        loka_frame_add_pose(writer_for(node, stream, false), resident->id, &extent.pose, is_moving);
        resident->shows_pose = false;
        resident->ticks_to_rest = is_moving ? TICKS_TO_REST : 0;
    } else {
        resident->shows_pose |= has_stopped;
    }
    node_publish_at_once(node, entity);
    return resident->ticks_to_rest;
}

static void tick(loka_node_t *node)
{
    publisher_t *publisher = &node->publisher;
    size_t kept = 0;
    LOKA_EACH (id, publisher->changed) {
        loka_entity_t *entity = node_find(node, *id);
        if (!entity || !resident_of(entity)->is_listed)
            continue;
        resident_of(entity)->is_listed = publish_at_tick(node, entity);
        if (resident_of(entity)->is_listed)
            publisher->changed.items[kept++] = *id;
    }
    publisher->changed.count = kept;
    /* Woken a little early, it must not tick twice. */
    double to_next_s = tick_s - fmod(node->now.wall_s, tick_s);
    publisher->tick_at_s = node->now.steady_s + to_next_s + (to_next_s < tick_s / 8 ? tick_s : 0);
}

static void beat(loka_node_t *node, bool horizon_is_new)
{
    double now_s = node->now.steady_s;
    node->publisher.beat_at_s = now_s + beat_s / 4;
    stream_t *stream;
    LOKA_NAMES_EACH (stream, &node->publisher.streams)
        if (now_s >= stream->sent_at_s + beat_s * 3 / 4 ||
            (horizon_is_new && now_s < stream->asked_at_s + syncing_s))
            send_frame(node, stream);
}

double node_run_publisher(loka_node_t *node)
{
    publisher_t *publisher = &node->publisher;
    double now_s = node->now.steady_s;
    if (publisher->changed.count && now_s >= publisher->tick_at_s)
        tick(node);
    /* All that has arrived under the new horizon is in the frames that go now. */
    bool horizon_is_new = publisher->announced_horizon != node->horizon;
    publisher->announced_horizon = node->horizon;
    send_filled(node);
    if (horizon_is_new || now_s >= publisher->beat_at_s)
        beat(node, horizon_is_new);
    return fmin(publisher->changed.count ? publisher->tick_at_s : INFINITY,
                publisher->streams.map.count ? publisher->beat_at_s : INFINITY);
}

void node_send_snapshot(loka_node_t *node, const loka_request_t *request, const char *name)
{
    publisher_t *publisher = &node->publisher;
    /* Members have just left, and the placement that tells a mirror to wait for them is not known.
     */
    if (node->ledger.flying.has_departures) {
        loka_queue_push(&publisher->snapshot_requests,
                        loka_message_new(&node->pool, LOKA_MESSAGE_CALL, request));
        return;
    }
    stream_t *stream = loka_names_get(&publisher->streams, name);
    if (stream) {
        stream->asked_at_s = node->now.steady_s;
        send_filled(node);
    }
    loka_frame_writer_t writer = { 0 };
    uint64_t needs = node->ledger.last_destruction;
    const loka_environment_t *environment = loka_realm_environment(node->realm, name);
    for (const loka_entity_t *entity = environment ? environment->first : NULL; entity;
         entity = entity->next) {
        if (!resident_of(entity)->id || resident_of(entity)->is_gone)
            continue;
        needs = MAX(needs, resident_of(entity)->needs);
        put_entity(node, &writer.pieces, entity, true, UINT64_MAX, true);
    }
    loka_buffer_t frame = { 0 }, packed = { 0 };
    loka_frame_finish(&writer,
                      &(loka_frame_header_t){ name, node->now.wall_s, node->epoch,
                                              stream ? stream->sequence : 0, node->horizon,
                                              node->departure },
                      &frame);
    loka_pack(&packed, loka_bytes(frame.data, frame.size));
    node_want_commit(node); /* For a fresh horizon. */
    node_reply(node, request->origin, LOKA_OK, loka_buffer_slice(&packed), needs);
    loka_buffer_free(&packed);
    loka_buffer_free(&frame);
    loka_frame_writer_free(&writer);
}

void node_free_publisher(loka_node_t *node)
{
    publisher_t *publisher = &node->publisher;
    stream_t *stream;
    LOKA_NAMES_EACH (stream, &publisher->streams)
        free_stream(stream);
    loka_names_free(&publisher->streams);
    loka_queue_free(&node->pool, &publisher->snapshot_requests);
    free(publisher->filled.items);
    free(publisher->changed.items);
    loka_buffer_free(&publisher->parts);
    loka_buffer_free(&publisher->piece);
    loka_buffer_free(&publisher->frame);
}

/* Events and exact poses, for each tap whose filters they pass; tap.proto has the wire. */
#include "cluster/node_state.h"

#include "protobuf.h"

#include <loka/watch.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { FRAME_BYTES = 1 << 18, TAP_TOPIC_MAX = LOKA_TOPIC_MAX + 48 };
static const double beat_s = 1;

static void send_frame(loka_node_t *node, tap_t *tap)
{
    LOKA_ARRAY(uint64_t) serials = { 0 };
    Loka__V1__TapState state = LOKA__V1__TAP_STATE__INIT;
    Loka__V1__TapFrame frame = LOKA__V1__TAP_FRAME__INIT;
    frame.node = node->epoch;
    frame.sequence = ++tap->sequence;
    if (tap->owes_state) {
        LOKA_EACH (entry, tap->entries)
            LOKA_PUSH(serials, entry->serial);
        state.n_serials = serials.count;
        state.serials = serials.items;
        state.has_run = node->turns > 0;
        state.is_last = node->phase >= CLOSING;
        frame.state = &state;
    }
    loka_protobuf_append(&tap->frame, &frame.base);
    free(serials.items);

    char topic[24];
    snprintf(topic, sizeof topic, "\t%" PRIx64 "\n", tap->id);
    const loka_network_t *network = node->options.network;
    network->publish(network->context, topic, loka_buffer_slice(&tap->frame));
    node->taps.frames++;
    tap->frame.size = 0;
    tap->owes_state = false;
}

static bool wants(const tap_t *tap, const loka_tapped_t *event)
{
    LOKA_EACH (entry, tap->entries)
        if (loka_filter_passes(&entry->filter, event))
            return tap->is_connected;
    return false;
}

static loka_tapped_t tapped_of(const loka_request_t *request)
{
    loka_tapped_t event = LOKA__V1__TAP_EVENT__INIT;
    event.environment = (char *)request->target;
    event.source = (char *)request->caller;
    event.event = (char *)request->method.text;
    event.value =
        (ProtobufCBinaryData){ request->arguments.size, (uint8_t *)request->arguments.data };
    event.is_pose = request->stream;
    return event;
}

void node_tap_event(loka_node_t *node, const loka_message_t *message)
{
    loka_tapped_t event = tapped_of(&message->request);
    event.time = message->time_s;
    event.sequence = message->ticket;
    LOKA_EACH (tap, node->taps.all) {
        if (!wants(tap, &event))
            continue;
        loka_tapped_append(&tap->frame, &event);
        if (tap->frame.size >= FRAME_BYTES)
            send_frame(node, tap);
    }
}

void node_tap_loss(loka_node_t *node, const loka_message_t *message)
{
    loka_tapped_t event = tapped_of(&message->request);
    LOKA_EACH (tap, node->taps.all) {
        if (wants(tap, &event)) {
            tap->sequence++;
            node->taps.frames++;
        }
    }
}

/* One of Loka's own events. Its value is packed only when some tap wants it. */
static void announce(loka_node_t *node, loka_request_t request, loka_value_t value, uint64_t needs)
{
    loka_tapped_t event = tapped_of(&request);
    bool is_wanted = false;
    LOKA_EACH (tap, node->taps.all)
        is_wanted = is_wanted || wants(tap, &event);
    if (!is_wanted)
        return;
    node->taps.packed.size = 0;
    loka_pack(&node->taps.packed, value);
    request.arguments = loka_buffer_slice(&node->taps.packed);
    loka_message_t *message = loka_message_new(&node->pool, LOKA_MESSAGE_EVENT, &request);
    message->time_s = node->now.wall_s;
    message->needs = needs;
    node_post(node, message);
}

void node_tap_pose(loka_node_t *node, const loka_entity_t *entity)
{
    loka_extent_t extent;
    if (loka_entity_extent(entity, &extent))
        announce(node,
                 (loka_request_t){ entity->environment->name, loka_word(LOKA_POSE_EVENT),
                                   entity->name, .stream = true },
                 loka_pose(&extent.pose), resident_of(entity)->needs);
}

void node_tap_mark(loka_node_t *node, loka_value_t text)
{
    announce(node, (loka_request_t){ "", loka_word(LOKA_MARK_EVENT), "loka" }, text, 0);
}

bool node_is_tapped(const loka_node_t *node, const char *environment)
{
    LOKA_EACH (tap, node->taps.all)
        LOKA_EACH (entry, tap->entries)
            if (loka_filter_reaches(&entry->filter, environment))
                return true;
    return false;
}

static tap_t *meet_tap(loka_node_t *node, uint64_t id)
{
    taps_t *taps = &node->taps;
    LOKA_EACH (tap, taps->all)
        if (tap->id == id)
            return tap;
    /* So that one that comes back sees a gap. */
    LOKA_PUSH(taps->all, (tap_t){ id, .sequence = ++taps->frames });
    return &taps->all.items[taps->all.count - 1];
}

static void free_tap(tap_t *tap)
{
    free(tap->entries.items);
    loka_buffer_free(&tap->frame);
}

/* `text` is SERIAL\tFILTER\n. */
static void change_filter(loka_node_t *node, tap_t *tap, const char *text, bool wanted)
{
    char *end;
    tap_entry_t entry = { strtoull(text, &end, 10) };
    if (*end != '\t' || strlen(end) < 3 ||
        !loka_filter_make(&entry.filter, (loka_slice_t){ end + 2, strlen(end) - 3 }, end[1] == 'p'))
        return;
    for (size_t i = 0; i < tap->entries.count; i++) {
        if (tap->entries.items[i].serial == entry.serial) {
            node->taps.pose_filters -= tap->entries.items[i].filter.has_poses;
            tap->entries.items[i] = tap->entries.items[--tap->entries.count];
            break;
        }
    }
    if (wanted) {
        node->taps.pose_filters += entry.filter.has_poses;
        LOKA_PUSH(tap->entries, entry);
    }
}

void node_on_tap_subscription(loka_node_t *node, loka_slice_t topic, bool wanted)
{
    char text[TAP_TOPIC_MAX + 1] = "", *end;
    if (topic.size > TAP_TOPIC_MAX)
        return;
    memcpy(text, topic.data, topic.size);
    tap_t *tap = meet_tap(node, strtoull(text + 1, &end, 16));
    if (*end == '\n')
        tap->is_connected = wanted;
    else if (*end == '\t')
        change_filter(node, tap, end + 1, wanted);
    tap->owes_state = true;
    if (!tap->is_connected && !tap->entries.count) {
        free_tap(tap);
        *tap = node->taps.all.items[--node->taps.all.count];
    }

    loka_realm_meet_environment(node->realm, "");
    loka_environment_t **environments = loka_realm_environments(node->realm);
    for (size_t i = 0; environments[i]; i++)
        node_link_stream(node, environments[i]);
    free(environments);
}

double node_run_taps(loka_node_t *node)
{
    taps_t *taps = &node->taps;
    if (!taps->all.count)
        return INFINITY;
    bool beats = node->now.steady_s >= taps->beat_at_s || node->phase == CLOSING;
    if (beats)
        taps->beat_at_s = node->now.steady_s + beat_s;
    LOKA_EACH (tap, taps->all) {
        tap->owes_state |= beats;
        if (tap->is_connected && (tap->owes_state || tap->frame.size))
            send_frame(node, tap);
    }
    return taps->beat_at_s;
}

void node_free_taps(loka_node_t *node)
{
    LOKA_EACH (tap, node->taps.all)
        free_tap(tap);
    free(node->taps.all.items);
    loka_buffer_free(&node->taps.packed);
}

/* Events, from loka_produce to the consumers. Each crosses as a call of `loka.event`, so it is
 * delivered as calls are: in order, at most once, and only when its cause is stored. */
#include "base/log.h"
#include "base/text.h"
#include "entity/state.h"
#include "entity/turn.h"
#include "value/check.h"
#include "value/pack.h"

#include <inttypes.h>

enum {
    BACKLOG_MAX = 1 << 16, /* For one entity, so that a cycle that multiplies leaves others room. */
    UNDECLARED_MAX = 1024,
    TIMEOUT_MS = 60000,
};

/* ---- Producing ---- */

static bool has_room(const loka_turn_t *turn)
{
    const loka_realm_options_t *options = &turn->realm->options;
    size_t count = turn->outcome.effects.count + 1;
    if (options->has_room &&
        !options->has_room(options->context, turn->entity, LOKA_MESSAGE_CALL, count))
        return false;
    return count + (options->backlog ? options->backlog(turn->entity) : 0) <= BACKLOG_MAX;
}

static loka_status_t send(loka_turn_t *turn, loka_connection_t *connection, const char *to,
                          const char *event, loka_value_t value)
{
    int64_t number = ++connection->sent;
    /* Nobody could be told `busy` for an event, so the gap in the numbers tells the consumer. */
    if (!has_room(turn))
        return turn->event ? LOKA_OK
                           : loka_fail(turn, LOKA_BUSY, "%s has too many events under way",
                                       turn->entity->name);
    LOKA_TRY(loka_turn_pack(turn, LOKA_LIST_OF(loka_int(number), loka_text(event), value), event));
    loka_turn_emit(turn, LOKA_MESSAGE_CALL,
                   (loka_request_t){ to, turn->realm->event_method, .role = LOKA_ADMIN,
                                     .timeout_ms = TIMEOUT_MS });
    return turn->status;
}

static bool is_wanted(const loka_connection_t *connection, const char *event, const char *type)
{
    LOKA_EACH (want, connection->wants)
        if (!strcmp(loka_value_text(loka_value_at(*want, 0), ""), event) &&
            loka_event_types_agree(type, loka_value_text(loka_value_at(*want, 1), "")))
            return true;
    return false;
}

/* A place in the walk over an entity's consumers of one event. All zeros is before the first. */
typedef struct {
    size_t part, next;
    const loka_consumer_t *consumer;
    loka_event_type_t type;
} walk_t;

static bool next_consumer(const loka_turn_t *turn, const char *event, walk_t *walk)
{
    const loka_composition_t *composition = turn->composition;
    for (; walk->part < composition->count; walk->part++, walk->next = 0) {
        const loka_class_t *class = composition->parts[walk->part].class;
        while (composition->consuming >> walk->part & 1 && walk->next < class->consumer_count) {
            walk->consumer = &class->component->consumes[walk->next++];
            loka_events_t events =
                loka_events_declared(class->component, loka_turn_peek(turn, walk->part),
                                     loka_consumer_type(walk->consumer));
            if (loka_events_find(&events, event, &walk->type))
                return true;
        }
    }
    return false;
}

static loka_status_t send_to_consumers(loka_turn_t *turn, loka_event_type_t event,
                                       loka_value_t value)
{
    if (next_consumer(turn, event.name, &(walk_t){ 0 }) && !turn->outcome.is_destroyed)
        LOKA_TRY(
            send(turn, &loka_turn_touch_wiring(turn)->own, turn->entity->name, event.name, value));
    const loka_wiring_t *wiring = loka_turn_peek_wiring(turn);
    for (size_t i = 0; wiring && i < wiring->count; i++) {
        const char *name = loka_event_renamed(wiring->items[i].map, event.name);
        if (!is_wanted(&wiring->items[i], name, loka_event_type_text(event)))
            continue;
        loka_connection_t *connection = &loka_turn_touch_wiring(turn)->items[i];
        /* If its name is back, it hears of the connection just before the event. */
        if (connection->state == LOKA_PEER_MISSING && has_room(turn))
            LOKA_TRY(loka_turn_seek(turn, connection));
        LOKA_TRY(send(turn, connection, connection->peer.text, name, value));
    }
    return LOKA_OK;
}

static loka_status_t publish(loka_turn_t *turn, const char *event, loka_value_t value,
                             uint64_t number)
{
    LOKA_TRY(loka_turn_pack(turn, value, event));
    loka_message_t *message =
        turn->environment->is_watched
            ? loka_turn_emit(turn, LOKA_MESSAGE_EVENT,
                             (loka_request_t){ turn->environment->name, loka_word(event) })
            : NULL;
    if (message) {
        message->ticket = number;
        message->time_s = turn->realm->now.wall_s;
    }
    return turn->status;
}

static loka_status_t check_and_send(loka_turn_t *turn, const loka_event_type_t *event,
                                    loka_value_t value, uint64_t number)
{
    if ((value.type != event->type || event->shape) &&
        !loka_event_admit(&turn->realm->arena, *event, &value))
        return loka_fail(turn, LOKA_FAILED, "the value of the event '%s' must be %s", event->name,
                         event->shape ? event->shape : loka_type_phrase(event->type));
    if (turn->environment->is_watched || value.type > LOKA_INT)
        LOKA_TRY(publish(turn, event->name, value, number));
    if (turn->composition->consuming || loka_turn_peek_wiring(turn))
        LOKA_TRY(send_to_consumers(turn, *event, value));
    return turn->status;
}

/* A plain value that nobody can want costs only its number. */
static inline loka_status_t produce(loka_turn_t *turn, const loka_event_type_t *event,
                                    loka_value_t value, uint64_t number)
{
    turn->outcome.changes.durable = true;
    if (value.type == event->type && value.type <= LOKA_INT && !turn->environment->is_watched &&
        !turn->composition->consuming && !loka_turn_peek_wiring(turn))
        return turn->status;
    return check_and_send(turn, event, value, number);
}

/* Its number is kept with the connections, as no component has a counter for it. */
static loka_status_t produce_by_name(loka_turn_t *turn, loka_event_type_t event, loka_value_t value)
{
    LOKA_TRY(turn->status);
    LOKA_TRY(loka_turn_note(turn, loka_name_check(event.name, &turn->error)));
    event.name = loka_format(turn, "%s", event.name);
    loka_value_t *counts = &loka_turn_touch_wiring(turn)->counts;
    int64_t number = loka_value_int(loka_value_get(*counts, event.name), 0) + 1;
    *counts = loka_value_with(&turn->realm->arena, *counts, event.name, loka_int(number));
    if (counts->count > UNDECLARED_MAX)
        return loka_fail(turn, LOKA_TOO_LARGE, "%s can produce %d events that it names at run time",
                         turn->entity->name, UNDECLARED_MAX);
    return produce(turn, &event, value, (uint64_t)number);
}

/* False when the part does not declare the event. */
static inline bool produce_from(loka_turn_t *turn, size_t part, const char *event,
                                loka_value_t value)
{
    const loka_class_t *class = turn->composition->parts[part].class;
    const loka_event_type_t *types = class->component->produces;
    for (size_t i = 0; i < class->event_count; i++) {
        if (!types[i].by_attribute && (types[i].name == event || !strcmp(types[i].name, event))) {
            produce(turn, &types[i], value,
                    ++loka_state_counters(class, loka_turn_touch(turn, part))[i]);
            return true;
        }
    }
    for (size_t i = 0; i < class->event_count; i++) {
        loka_events_t events =
            loka_events_declared(class->component, loka_turn_peek(turn, part), types[i]);
        loka_event_type_t type;
        if (loka_events_find(&events, event, &type)) {
            produce_by_name(turn, type, value);
            return true;
        }
    }
    return false;
}

loka_status_t loka_produce(loka_turn_t *turn, const char *event, loka_value_t value)
{
    if (produce_from(turn, turn->frame->part, event, value))
        return turn->status;
    return loka_fail(turn, LOKA_FAILED, "%s does not declare the event '%s' in `.produces`",
                     turn->composition->parts[turn->frame->part].class->name, event);
}

loka_status_t loka_built_in_produce(loka_turn_t *turn)
{
    const char *event = loka_argument(turn, 0).text;
    loka_value_t value = loka_argument(turn, 1);
    for (size_t i = 0; i < turn->composition->count; i++)
        if (!turn->composition->parts[i].is_shadowed && produce_from(turn, i, event, value))
            return turn->status;
    return produce_by_name(turn, (loka_event_type_t){ event, LOKA_ANY }, value);
}

/* ---- Consuming ---- */

const char *loka_event_name(loka_turn_t *turn)
{
    return turn->event ? turn->event : "";
}

int64_t loka_events_missed(loka_turn_t *turn)
{
    return turn->events_missed;
}

/* Runs those consumers whose type the value has, and fails when there are only others. */
static loka_status_t consume(loka_turn_t *turn, const char *event, loka_value_t value)
{
    loka_arena_t *arena = &turn->realm->arena;
    const char *expected = NULL, *outer = turn->event;
    bool is_handled = false;
    turn->event = event;
    for (walk_t walk = { 0 }; !turn->status && next_consumer(turn, event, &walk);) {
        loka_value_t admitted = value;
        if (!loka_event_admit(arena, walk.type, &admitted)) {
            expected = loka_event_type_text(walk.type);
            continue;
        }
        is_handled = true;
        loka_turn_run_consumer(turn, walk.part, walk.consumer, &admitted);
    }
    turn->event = outer;
    if (is_handled || !expected)
        return turn->status;
    return loka_fail(turn, LOKA_BAD_ARGUMENT, "type mismatch: %s consumes '%s' as %s, not %s",
                     turn->entity->name, event, expected, loka_value_excerpt(arena, value));
}

loka_status_t loka_built_in_emit(loka_turn_t *turn)
{
    const char *event = loka_argument(turn, 0).text;
    int64_t missed = loka_value_int(loka_argument(turn, 2), 0);
    turn->events_missed = missed > 0 && missed <= INT32_MAX ? missed : 0;
    if (next_consumer(turn, event, &(walk_t){ 0 }))
        return consume(turn, event, loka_argument(turn, 1));
    loka_suggestion_t suggestion = { event };
    loka_face_t face = loka_turn_face(turn);
    LOKA_EACH (consumed, face.consumes)
        loka_suggestion_offer(&suggestion, consumed->items[0].text);
    return loka_fail(turn, LOKA_NOT_FOUND, "%s does not consume '%s'%s", turn->entity->name, event,
                     loka_suggestion_hint(&suggestion));
}

static void note_gap(loka_turn_t *turn, loka_connection_t *connection, int64_t missed)
{
    loka_realm_t *realm = turn->realm;
    turn->events_missed = missed;
    connection->missed += missed;
    if (realm->now.steady_s < realm->quiet_until_s)
        return;
    realm->quiet_until_s = realm->now.steady_s + 1;
    loka_log_line(LOKA_LOG_WARNING, "%s missed %" PRId64 " of %s's events", turn->entity->name,
                  missed, turn->caller);
}

loka_status_t loka_built_in_event(loka_turn_t *turn)
{
    /* The entity's own, not a working copy: an event whose consumer fails has still arrived. */
    loka_wiring_t *wiring = turn->entity->business ? turn->entity->business->wiring : NULL;
    bool is_own = !strcmp(turn->caller, turn->entity->name);
    loka_connection_t *connection =
        is_own && wiring ? &wiring->own : loka_wiring_find(wiring, turn->caller);
    if (!connection)
        return is_own ? LOKA_OK : loka_turn_tell_stranger(turn);
    int64_t number = loka_argument(turn, 0).integer;
    if (number <= connection->received)
        return LOKA_OK;
    if (connection->received >= 0 && number - 1 > connection->received)
        note_gap(turn, connection, number - 1 - connection->received);
    connection->received = number;
    turn->outcome.changes.durable = true;
    turn->role = LOKA_BUILDER;
    return consume(turn, loka_argument(turn, 1).text, loka_argument(turn, 2));
}

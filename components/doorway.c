/* A move that crosses a border is made in two parts: up to the border under this room's rules,
 * and on from there under the next room's. */
#include "move.h"
#include "room.h"

#include <math.h>

#define ON_BORDER_M 1e-6
/* How far from a thing to look for the children that go with it. */
#define CHILDREN_WITHIN_M 25

typedef struct {
    bool is_approaching; /* The filter is seeing its own move to the border. */
} doorway_t;

typedef struct {
    const char *name;
    room_t room;
    double fraction; /* Of the move, at which it is out of this room and in that one. */
} crossing_t;

/* The fractions of a move between which it is inside a room. */
typedef struct {
    double in, out;
} span_t;

static loka_vec3_t nearest_in(const room_t *room, loka_vec3_t point)
{
    return (loka_vec3_t){ fmin(fmax(point.x, room->min.x), room->max.x),
                          fmin(fmax(point.y, room->min.y), room->max.y),
                          fmin(fmax(point.z, room->min.z), room->max.z) };
}

static double distance_m(const room_t *room, loka_vec3_t point)
{
    return loka_vec3_length(loka_vec3_subtract(point, nearest_in(room, point)));
}

static void narrow(span_t *span, double from, double to, double min, double max)
{
    if (from != to) {
        double a = (min - from) / (to - from), b = (max - from) / (to - from);
        *span = (span_t){ fmax(span->in, fmin(a, b)), fmin(span->out, fmax(a, b)) };
    } else if (from < min || from > max) {
        span->out = -1;
    }
}

static span_t span_in(const room_t *room, loka_vec3_t from, loka_vec3_t to)
{
    span_t span = { 0, 1 };
    narrow(&span, from.x, to.x, room->min.x, room->max.x);
    narrow(&span, from.y, to.y, room->min.y, room->max.y);
    narrow(&span, from.z, to.z, room->min.z, room->max.z);
    return span;
}

static loka_vec3_t point_at(loka_vec3_t from, loka_vec3_t to, double fraction)
{
    return loka_vec3_add(from, loka_vec3_scale(loka_vec3_subtract(to, from), fraction));
}

/* The first neighbour on the way. Only those nearer to the target count, so a move always ends. */
static bool find_crossing(loka_value_t space, const room_t *own, loka_vec3_t from,
                          loka_vec3_t target, crossing_t *out, loka_vec3_t *border)
{
    loka_value_t names = loka_value_get(space, "neighbours");
    *out = (crossing_t){ .fraction = INFINITY };
    for (size_t i = 0; i < names.count; i++) {
        crossing_t next = { loka_value_text(loka_value_at(names, i), "") };
        if (!room_read(loka_value_get(loka_value_get(space, "boxes"), next.name), &next.room) ||
            distance_m(&next.room, target) >= distance_m(own, target))
            continue;
        /* A target under the floor or beyond that room still leads into it. */
        loka_vec3_t to = target;
        span_t there = span_in(&next.room, from, to);
        if (there.in > there.out) {
            to = nearest_in(&next.room, target);
            there = span_in(&next.room, from, to);
        }
        span_t here = span_in(own, from, to);
        next.fraction = fmax(there.in, here.in <= here.out ? here.out : 0);
        if (next.fraction < out->fraction) {
            *out = next;
            *border = nearest_in(&next.room, point_at(from, to, next.fraction));
        }
    }
    return out->name != NULL;
}

static loka_status_t cross(loka_turn_t *turn, const crossing_t *crossing, loka_vec3_t border,
                           loka_pose_t target)
{
    doorway_t *doorway = loka_self(turn);
    doorway->is_approaching = true;
    loka_status_t status = move_invoke(turn, (loka_pose_t){ border, target.rotation });
    doorway->is_approaching = false;
    if (status != LOKA_OK)
        return status;

    loka_pose_t reached;
    move_origin(turn, &reached);
    if (distance_m(&crossing->room, reached.position) > ON_BORDER_M)
        return loka_reply(turn, loka_vec3(&reached.position));
    loka_enter(turn, crossing->name);
    return loka_call(turn, &(loka_call_t){ .to = loka_name(turn),
                                           .method = "move_from",
                                           .arguments = LOKA_LIST_OF(loka_vec3(&reached.position),
                                                                     loka_vec3(&target.position),
                                                                     loka_quat(&target.rotation)),
                                           .answers = true });
}

static loka_status_t doorway_move(loka_turn_t *turn)
{
    const doorway_t *doorway = loka_self(turn);
    loka_pose_t origin, target;
    if (doorway->is_approaching || loka_is_placing(turn) || !move_origin(turn, &origin) ||
        *loka_value_text(loka_get(turn, "transform", "parent"), ""))
        return LOKA_OK;
    loka_status_t status = move_target(turn, &target);
    loka_value_t space = room_space(turn);
    room_t own;
    if (status != LOKA_OK || !room_read(space, &own) || distance_m(&own, target.position) == 0)
        return status;

    crossing_t crossing;
    loka_vec3_t border;
    if (find_crossing(space, &own, origin.position, target.position, &crossing, &border))
        return cross(turn, &crossing, border, target);
    /* There is nothing out there to enter. */
    target.position = nearest_in(&own, target.position);
    return move_divert(turn, target);
}

/* A child must be in its parent's environment. */
static loka_status_t doorway_enter(loka_turn_t *turn)
{
    const loka_neighbour_t *self = loka_neighbour(turn, loka_name(turn));
    if (!self)
        return LOKA_OK;
    loka_neighbours_t near = loka_near(turn, self->pose.position, CHILDREN_WITHIN_M);
    for (size_t i = 0; i < near.count; i++)
        if (near.items[i].parent && !strcmp(near.items[i].parent, self->name))
            loka_call(turn, &(loka_call_t){ .to = near.items[i].name,
                                            .method = "enter",
                                            .arguments = loka_arguments(turn) });
    return LOKA_OK;
}

const loka_component_t doorway_component = {
    .name = "doorway",
    .summary = "To enforce: a thing leaves the space's box only by entering a neighbour's",
    .size = sizeof(doorway_t),
    .precedence = 30, /* Before `solid`, which then sees only the part within its own room. */
    .senses = true,
    .filters = { { "move", doorway_move, MOVE_ARGUMENTS }, { "enter", doorway_enter } },
};

#include "move.h"

typedef struct {
    const char *target;
    loka_vec3_t offset;
    double speed; /* Metres a second; 0 keeps up at once. */
    bool turns;   /* Takes the target's rotation, and the offset turns with it. */
    const char *when;
} follow_t;

static const double step_s = 1.0 / 30, arrived_within = 1e-6;

static loka_status_t follow_step(loka_turn_t *turn)
{
    const follow_t *follow = loka_self(turn);
    const loka_neighbour_t *target = *follow->target ? loka_neighbour(turn, follow->target) : NULL;
    loka_pose_t pose;
    /* A thing with a parent goes where that goes, and one in the hand stays there. */
    if (!target || !move_origin(turn, &pose) || loka_get(turn, "transform", "parent").count ||
        *loka_holder(turn) || !strcmp(follow->target, loka_name(turn)))
        return LOKA_OK;

    loka_quat_t rotation = follow->turns ? target->pose.rotation : pose.rotation;
    loka_vec3_t offset =
        follow->turns ? loka_quat_rotate(rotation, follow->offset) : follow->offset;
    loka_vec3_t way =
        loka_vec3_subtract(loka_vec3_add(target->pose.position, offset), pose.position);
    double length = loka_vec3_length(way), reach = follow->speed * step_s;
    if (length < arrived_within &&
        loka_value_equal(loka_quat(&rotation), loka_quat(&pose.rotation)))
        return LOKA_OK;
    loka_vec3_t position = loka_vec3_add(
        pose.position, reach > 0 && length > reach ? loka_vec3_scale(way, reach / length) : way);
    return loka_invoke(turn, "move", LOKA_LIST_OF(loka_vec3(&position), loka_quat(&rotation)),
                       NULL);
}

static loka_status_t follow_take_target(loka_turn_t *turn)
{
    follow_t *follow = loka_self(turn);
    follow->target = loka_argument(turn, 0).text;
    return LOKA_OK;
}

static loka_status_t follow_attached(loka_turn_t *turn)
{
    return loka_timer_repeat(turn, "step", step_s);
}

const loka_component_t follow_component = {
    .name = "follow",
    .summary = "Keeps a thing beside another, or moves it there at a set speed",
    .size = sizeof(follow_t),
    .initial = &(follow_t){ .when = "Follow" },
    .senses = true,
    .attached = follow_attached,
    .attributes = {
        { LOKA_FIELD(follow_t, target), .shared = true },
        { LOKA_FIELD(follow_t, offset) },
        { LOKA_FIELD(follow_t, speed) },
        { LOKA_FIELD(follow_t, turns) },
        { LOKA_FIELD(follow_t, when) },
    },
    .methods = { { "step", follow_step, .role = LOKA_PRIVATE } },
    .consumes = { { "when", follow_take_target, LOKA_TEXT, .by_attribute = true } },
};

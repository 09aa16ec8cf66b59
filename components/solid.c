/* Sweeps the mover's box along the whole of its move, so that no speed gets it through a wall, and
 * slides it along whatever it meets. Walls come from the node's mirror, wherever they live. */
#include "body.h"
#include "move.h"
#include "room.h"

#include <math.h>

enum { SLIDES_MAX = 4 };

/* An avatar's position is its eyes. Its body hangs upright from there and ends at the knees, so it
 * walks over what is low. */
static const loka_vec3_t avatar_size = { 0.5, 1.2, 0.5 };
#define AVATAR_EYES_ABOVE_CENTRE_M 0.45

typedef struct {
    loka_vec3_t size;
    bool is_avatar;
    double floor_m; /* -INFINITY in an unbounded space. */
    obstacles_t obstacles;
} mover_t;

static const loka_vec3_t up = { .y = 1 };

static box_t mover_box(const mover_t *mover, loka_pose_t pose)
{
    if (!mover->is_avatar)
        return box_make(pose, mover->size);
    pose.position.y -= AVATAR_EYES_ABOVE_CENTRE_M;
    return box_make((loka_pose_t){ pose.position, { .w = 1 } }, avatar_size);
}

/* The height of its position when it is down on the floor. */
static double lowest_m(const mover_t *mover, const box_t *box)
{
    return mover->floor_m + (mover->is_avatar ? 0 : box_extent(box, up));
}

/* What a person carries goes ahead of them, and must not hold them up. */
static void drop_held(loka_turn_t *turn, obstacles_t *obstacles)
{
    size_t kept = 0;
    for (size_t i = 0; i < obstacles->count; i++) {
        loka_value_t grabbable =
            loka_neighbour_get(turn, obstacles->items[i].neighbour, "grabbable");
        if (!*loka_value_text(loka_value_get(grabbable, "holder"), ""))
            obstacles->items[kept++] = obstacles->items[i];
    }
    obstacles->count = kept;
}

static mover_t survey(loka_turn_t *turn, const body_t *body, loka_vec3_t goal)
{
    room_t room;
    mover_t mover = { .size = body->size,
                      .is_avatar = loka_has(turn, "avatar"),
                      .floor_m = room_read(room_space(turn), &room) ? room.min.y : -INFINITY };
    /* No slide takes it farther from its start than the goal is. */
    double distance_m = loka_vec3_length(loka_vec3_subtract(goal, body->pose.position));
    box_t box = mover_box(&mover, body->pose);
    mover.obstacles = body_obstacles(turn, &box, distance_m);
    if (mover.is_avatar)
        drop_held(turn, &mover.obstacles);
    return mover;
}

static bool is_deeper(double gap_m, double former_gap_m)
{
    return gap_m < -BOX_SLACK_M && gap_m < former_gap_m - 1e-9;
}

/* Turns it where it stands, unless that would drive it into something. */
static void try_turning(const mover_t *mover, loka_pose_t *pose, loka_quat_t rotation)
{
    box_t before = mover_box(mover, *pose);
    box_t after = mover_box(mover, (loka_pose_t){ pose->position, rotation });
    double height_m = pose->position.y;
    if (is_deeper(height_m - lowest_m(mover, &after), height_m - lowest_m(mover, &before)))
        return;
    for (size_t i = 0; i < mover->obstacles.count; i++) {
        const box_t *obstacle = &mover->obstacles.items[i].box;
        if (is_deeper(box_gap(&after, obstacle), box_gap(&before, obstacle)))
            return;
    }
    pose->rotation = rotation;
}

static bool first_contact(const mover_t *mover, const box_t *box, loka_vec3_t motion,
                          box_contact_t *first)
{
    *first = (box_contact_t){ .fraction = INFINITY };
    for (size_t i = 0; i < mover->obstacles.count; i++) {
        box_contact_t contact;
        if (box_sweep(box, motion, &mover->obstacles.items[i].box, &contact) &&
            contact.fraction < first->fraction)
            *first = contact;
    }
    return isfinite(first->fraction);
}

/* The nearest that it can get to `goal` along the surface it has met, or along the crease
 * between that and the one before. */
static loka_vec3_t deflect(loka_vec3_t at, loka_vec3_t goal, loka_vec3_t normal,
                           loka_vec3_t former_normal)
{
    loka_vec3_t rest = loka_vec3_subtract(goal, at);
    goal = loka_vec3_subtract(goal, loka_vec3_scale(normal, loka_vec3_dot(rest, normal)));
    if (loka_vec3_dot(loka_vec3_subtract(goal, at), former_normal) > -1e-9)
        return goal;
    loka_vec3_t crease = loka_vec3_cross(normal, former_normal);
    double squared = loka_vec3_dot(crease, crease);
    if (squared < 1e-12)
        return at;
    return loka_vec3_add(at, loka_vec3_scale(crease, loka_vec3_dot(rest, crease) / squared));
}

static void slide(const mover_t *mover, loka_pose_t *pose, loka_vec3_t goal)
{
    loka_vec3_t former_normal = { 0 };
    for (int i = 0; i < SLIDES_MAX; i++) {
        box_t box = mover_box(mover, *pose);
        goal.y = fmax(goal.y, fmin(lowest_m(mover, &box), pose->position.y));
        loka_vec3_t motion = loka_vec3_subtract(goal, pose->position);
        box_contact_t contact;
        if (!first_contact(mover, &box, motion, &contact)) {
            pose->position = goal;
            return;
        }
        pose->position = loka_vec3_add(pose->position, loka_vec3_scale(motion, contact.fraction));
        goal = deflect(pose->position, goal, contact.normal, former_normal);
        former_normal = contact.normal;
    }
}

static loka_status_t solid_move(loka_turn_t *turn)
{
    body_t body;
    if (loka_is_placing(turn) || !body_read(turn, &body))
        return LOKA_OK;
    loka_pose_t target;
    loka_status_t status = move_target(turn, &target);
    if (status != LOKA_OK)
        return status;

    loka_pose_t goal = body_to_environment(&body, target), pose = body.pose;
    mover_t mover = survey(turn, &body, goal.position);
    /* It turns before it goes if there is room, and otherwise after. */
    if (!loka_value_equal(loka_quat(&pose.rotation), loka_quat(&goal.rotation)))
        try_turning(&mover, &pose, goal.rotation);
    slide(&mover, &pose, goal.position);
    if (!loka_value_equal(loka_quat(&pose.rotation), loka_quat(&goal.rotation)))
        try_turning(&mover, &pose, goal.rotation);

    if (loka_value_equal(loka_pose(&pose), loka_pose(&goal)))
        return LOKA_OK;
    return move_divert(turn, body_to_local(&body, pose));
}

const loka_component_t solid_component = {
    .name = "solid",
    .summary = "To enforce: nothing passes through a wall, the floor or another thing",
    .precedence = 20,
    .senses = true,
    .filters = { { "move", solid_move, MOVE_ARGUMENTS } },
};

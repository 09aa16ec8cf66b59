#include "move.h"

typedef struct {
    loka_vec3_t position;
    loka_quat_t rotation;
    loka_vec3_t scale;
    const char *parent;
} transform_t;

/* Answers with where it ended up, which a filter may have changed. */
static loka_status_t transform_move(loka_turn_t *turn)
{
    transform_t *transform = loka_self(turn);
    loka_pose_t target;
    loka_status_t status = move_target(turn, &target);
    if (status != LOKA_OK)
        return status;
    transform->position = target.position;
    transform->rotation = target.rotation;
    move_disturb(turn);
    return loka_reply(turn, loka_vec3(&transform->position));
}

/* For a move that goes on in a later turn, and must not undo one that has overtaken it. */
static loka_status_t transform_move_from(loka_turn_t *turn)
{
    const transform_t *transform = loka_self(turn);
    if (loka_value_equal(loka_argument(turn, 0), loka_vec3(&transform->position)))
        loka_invoke(turn, "move", LOKA_LIST_OF(loka_argument(turn, 1), loka_argument(turn, 2)),
                    NULL);
    return loka_reply(turn, loka_vec3(&transform->position));
}

static loka_status_t transform_set_position(loka_turn_t *turn)
{
    const transform_t *transform = loka_self(turn);
    return move_invoke(turn, (loka_pose_t){ *loka_argument(turn, 0).vec3, transform->rotation });
}

static loka_status_t transform_set_rotation(loka_turn_t *turn)
{
    const transform_t *transform = loka_self(turn);
    return move_invoke(turn, (loka_pose_t){ transform->position, *loka_argument(turn, 0).quat });
}

static loka_status_t transform_check(loka_turn_t *turn)
{
    transform_t *transform = loka_self(turn);
    if (transform->scale.x <= 0 || transform->scale.y <= 0 || transform->scale.z <= 0)
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "transform.scale must be above 0 on each axis");

    loka_error_t error;
    if (*transform->parent && loka_name_check(transform->parent, &error) != LOKA_OK)
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "transform.parent: %s", error.message);
    if (!strcmp(transform->parent, loka_name(turn)))
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "%s cannot be its own parent", loka_name(turn));

    loka_pose_t pose = { transform->position, transform->rotation };
    loka_status_t status = move_check(turn, &pose);
    transform->rotation = pose.rotation;
    return status;
}

static loka_status_t transform_set_scale(loka_turn_t *turn)
{
    transform_t *transform = loka_self(turn);
    transform->scale = *loka_argument(turn, 0).vec3;
    return transform_check(turn);
}

static loka_status_t transform_set_parent(loka_turn_t *turn)
{
    transform_t *transform = loka_self(turn);
    transform->parent = loka_argument(turn, 0).text;
    return transform_check(turn);
}

const loka_component_t transform_component = {
    .name = "transform",
    .summary = "Where a thing is, how it is turned and how it is scaled",
    .size = sizeof(transform_t),
    .initial = &(transform_t){ .rotation = { .w = 1 }, .scale = { 1, 1, 1 } },
    .attached = transform_check,
    .attributes = {
        { LOKA_FIELD(transform_t, position), .shared = true, .live = true,
          .meaning = LOKA_IS_POSITION, .setter = "set_position" },
        { LOKA_FIELD(transform_t, rotation), .shared = true, .live = true,
          .meaning = LOKA_IS_ROTATION, .setter = "set_rotation" },
        { LOKA_FIELD(transform_t, scale), .shared = true, .meaning = LOKA_IS_SCALE,
          .setter = "set_scale" },
        { LOKA_FIELD(transform_t, parent), .shared = true, .meaning = LOKA_IS_PARENT,
          .setter = "set_parent" },
    },
    .methods = {
        { "move", transform_move, MOVE_ARGUMENTS, .role = LOKA_HOLDER },
        { "move_from", transform_move_from,
          { { "origin", LOKA_VEC3 }, { "position", LOKA_VEC3 }, { "rotation", LOKA_QUAT } } },
        { "set_position", transform_set_position, { { "position", LOKA_VEC3 } },
          .role = LOKA_PRIVATE },
        { "set_rotation", transform_set_rotation, { { "rotation", LOKA_QUAT } },
          .role = LOKA_PRIVATE },
        { "set_scale", transform_set_scale, { { "scale", LOKA_VEC3 } }, .role = LOKA_PRIVATE },
        { "set_parent", transform_set_parent, { { "parent", LOKA_TEXT } }, .role = LOKA_PRIVATE },
    },
};

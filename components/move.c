#include "move.h"

#include <math.h>

/* Out to here a double still tells micrometres apart. */
#define FARTHEST_M 1e9

bool move_origin(loka_turn_t *turn, loka_pose_t *out)
{
    *out = (loka_pose_t){ .rotation.w = 1 };
    return loka_value_vec3(loka_get(turn, "transform", "position"), &out->position) &&
           loka_value_quat(loka_get(turn, "transform", "rotation"), &out->rotation);
}

loka_status_t move_target(loka_turn_t *turn, loka_pose_t *out)
{
    move_origin(turn, out);
    loka_value_vec3(loka_argument(turn, 0), &out->position);
    loka_value_quat(loka_argument(turn, 1), &out->rotation);
    return move_check(turn, out);
}

loka_status_t move_check(loka_turn_t *turn, loka_pose_t *pose)
{
    loka_vec3_t at = pose->position;
    if (fmax(fabs(at.x), fmax(fabs(at.y), fabs(at.z))) > FARTHEST_M)
        return loka_fail(turn, LOKA_BAD_ARGUMENT,
                         "a position must be within %g m of the origin on each axis", FARTHEST_M);

    loka_quat_t q = pose->rotation;
    double length = hypot(hypot(q.x, q.y), hypot(q.z, q.w));
    if (!isnormal(length))
        return loka_fail(turn, LOKA_BAD_ARGUMENT,
                         "[%g, %g, %g, %g] is not a rotation; the one that turns nothing is "
                         "[0, 0, 0, 1]",
                         q.x, q.y, q.z, q.w);
    /* Dividing a unit one again would only stir its last digits. */
    if (fabs(length - 1) > 1e-12)
        pose->rotation = (loka_quat_t){ q.x / length, q.y / length, q.z / length, q.w / length };
    return LOKA_OK;
}

loka_status_t move_divert(loka_turn_t *turn, loka_pose_t target)
{
    loka_pose_t *kept = loka_allocate(turn, sizeof *kept);
    *kept = target;
    return loka_pass(turn, "move",
                     LOKA_LIST_OF(loka_vec3(&kept->position), loka_quat(&kept->rotation)));
}

loka_status_t move_invoke(loka_turn_t *turn, loka_pose_t target)
{
    return loka_invoke(
        turn, "move", LOKA_LIST_OF(loka_vec3(&target.position), loka_quat(&target.rotation)), NULL);
}

loka_status_t move_disturb(loka_turn_t *turn)
{
    return loka_responds(turn, "disturb") ? loka_invoke(turn, "disturb", loka_void(), NULL)
                                          : LOKA_OK;
}

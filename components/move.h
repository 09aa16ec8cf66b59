/* The call `move POSITION [ROTATION]`, for the method and for filters on it. */
#ifndef LOKA_COMPONENTS_MOVE_H
#define LOKA_COMPONENTS_MOVE_H

#include <loka/component.h>

/* clang-format off */
#define MOVE_ARGUMENTS { { "position", LOKA_VEC3 }, { "rotation", LOKA_QUAT, .optional = true } }
/* clang-format on */

/* The transform's pose within its parent. False when the entity has no transform. */
bool move_origin(loka_turn_t *turn, loka_pose_t *out);
/* Where the call that is being handled would put it. Fails on a pose that nothing can have. */
loka_status_t move_target(loka_turn_t *turn, loka_pose_t *out);
/* Checks the pose, and gives its rotation unit length. */
loka_status_t move_check(loka_turn_t *turn, loka_pose_t *pose);

/* In a filter: the move goes on, to here instead. */
loka_status_t move_divert(loka_turn_t *turn, loka_pose_t target);
/* Moves the entity now, past every filter. */
loka_status_t move_invoke(loka_turn_t *turn, loka_pose_t target);

/* Lets the entity know that it may have lost its rest. A lent filter that is only imbued comes
 * after an innate method and so never sees its calls; gravity has the method `disturb` instead. */
loka_status_t move_disturb(loka_turn_t *turn);

#endif

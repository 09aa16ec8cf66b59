/* An entity as a box in its environment, and the boxes that can be in its way. */
#ifndef LOKA_COMPONENTS_BODY_H
#define LOKA_COMPONENTS_BODY_H

#include "box.h"

#include <loka/component.h>

typedef struct {
    loka_pose_t pose; /* In the environment. */
    loka_vec3_t size;
    /* Of its parent; the environment's own when it has none. */
    loka_pose_t frame;
    loka_vec3_t frame_scale;
    bool has_parent;
} body_t;

typedef struct {
    const loka_neighbour_t *neighbour;
    box_t box;
} obstacle_t;

typedef struct {
    obstacle_t *items;
    size_t count;
} obstacles_t;

/* Its shape's size by its transform's scale; zero with no shape. */
loka_vec3_t body_size(loka_turn_t *turn);

/* The rest are for components with `senses`. */

/* False when the entity has no transform. */
bool body_read(loka_turn_t *turn, body_t *out);
/* Between poses within its parent and poses in the environment. */
loka_pose_t body_to_environment(const body_t *body, loka_pose_t local);
loka_pose_t body_to_local(const body_t *body, loka_pose_t pose);

/* What has a size and may lie within `distance_m` of the box. Avatars and what they wear are in
 * nobody's way, and the entity's own parents and children are not in its way. */
obstacles_t body_obstacles(loka_turn_t *turn, const box_t *box, double distance_m);

bool neighbour_has(loka_turn_t *turn, const loka_neighbour_t *neighbour, const char *component);

#endif

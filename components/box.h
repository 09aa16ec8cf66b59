/* Oriented boxes, compared along their fifteen separating axes. */
#ifndef LOKA_COMPONENTS_BOX_H
#define LOKA_COMPONENTS_BOX_H

#include <loka/geometry.h>

#include <stdbool.h>

/* Boxes that overlap by less than this only touch. A moving neighbour's pose is no finer. */
#define BOX_SLACK_M 0.001

typedef struct {
    loka_vec3_t centre;
    loka_vec3_t axes[3];
    double halves[3];
} box_t;

typedef struct {
    double fraction;    /* Of the motion, at which they touch. */
    loka_vec3_t normal; /* Out of the obstacle. */
} box_contact_t;

box_t box_make(loka_pose_t pose, loka_vec3_t size);
/* From its centre to its farthest point in a direction of unit length. */
double box_extent(const box_t *box, loka_vec3_t direction);
double box_radius(const box_t *box);
/* The widest gap between them on any axis. Below 0 they overlap by that much. */
double box_gap(const box_t *a, const box_t *b);

/* Whether the obstacle stops `box` anywhere along `motion`, however long that is. A box that
 * already overlaps it is only stopped from going deeper. */
bool box_sweep(const box_t *box, loka_vec3_t motion, const box_t *obstacle, box_contact_t *out);

#endif

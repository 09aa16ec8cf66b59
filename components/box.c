#include "box.h"

#include <math.h>
#include <stddef.h>

enum { AXES_MAX = 15 };

/* Two boxes, seen along one axis. */
typedef struct {
    loka_vec3_t direction; /* From the second towards the first. */
    double distance;       /* Between their centres. */
    double reach;          /* The distance at which they touch. */
} axis_t;

typedef struct {
    axis_t items[AXES_MAX];
    size_t count;
} axes_t;

box_t box_make(loka_pose_t pose, loka_vec3_t size)
{
    return (box_t){ pose.position,
                    { loka_quat_rotate(pose.rotation, (loka_vec3_t){ .x = 1 }),
                      loka_quat_rotate(pose.rotation, (loka_vec3_t){ .y = 1 }),
                      loka_quat_rotate(pose.rotation, (loka_vec3_t){ .z = 1 }) },
                    { size.x / 2, size.y / 2, size.z / 2 } };
}

double box_extent(const box_t *box, loka_vec3_t direction)
{
    double extent = 0;
    for (size_t i = 0; i < 3; i++)
        extent += box->halves[i] * fabs(loka_vec3_dot(box->axes[i], direction));
    return extent;
}

double box_radius(const box_t *box)
{
    return loka_vec3_length((loka_vec3_t){ box->halves[0], box->halves[1], box->halves[2] });
}

static bool box_contains(const box_t *box, loka_vec3_t point)
{
    loka_vec3_t offset = loka_vec3_subtract(point, box->centre);
    for (size_t i = 0; i < 3; i++)
        if (fabs(loka_vec3_dot(box->axes[i], offset)) >= box->halves[i])
            return false;
    return true;
}

static void add_axis(axes_t *axes, const box_t *a, const box_t *b, loka_vec3_t along)
{
    double length = loka_vec3_length(along);
    if (length < 1e-6) /* Parallel edges, which the faces' axes cover. */
        return;
    double distance = loka_vec3_dot(loka_vec3_subtract(a->centre, b->centre), along) / length;
    loka_vec3_t direction = loka_vec3_scale(along, copysign(1 / length, distance));
    axes->items[axes->count++] =
        (axis_t){ direction, fabs(distance), box_extent(a, direction) + box_extent(b, direction) };
}

static void find_axes(axes_t *axes, const box_t *a, const box_t *b)
{
    *axes = (axes_t){ 0 };
    for (size_t i = 0; i < 3; i++) {
        add_axis(axes, a, b, b->axes[i]);
        add_axis(axes, a, b, a->axes[i]);
    }
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++)
            add_axis(axes, a, b, loka_vec3_cross(a->axes[i], b->axes[j]));
}

static double gap_on(const axis_t *axis)
{
    return axis->distance - axis->reach;
}

static const axis_t *widest(const axes_t *axes)
{
    const axis_t *best = &axes->items[0];
    for (size_t i = 1; i < axes->count; i++)
        if (gap_on(&axes->items[i]) > gap_on(best))
            best = &axes->items[i];
    return best;
}

double box_gap(const box_t *a, const box_t *b)
{
    axes_t axes;
    find_axes(&axes, a, b);
    return gap_on(widest(&axes));
}

/* They meet when the last gap closes, unless another has opened by then. The slack lets a box
 * slide over the seam between two that are flush. */
static bool sweep_from_outside(const axes_t *axes, loka_vec3_t motion, box_contact_t *out)
{
    double last_closing = -1, first_opening = 1;
    for (const axis_t *axis = axes->items; axis < axes->items + axes->count; axis++) {
        double reach = fmax(axis->reach - BOX_SLACK_M, 0);
        double approach = -loka_vec3_dot(motion, axis->direction);
        if (axis->distance >= reach) {
            if (approach <= 0)
                return false;
            double closing = (axis->distance - reach) / approach;
            if (closing > last_closing) {
                last_closing = closing;
                *out = (box_contact_t){ fmax(gap_on(axis) / approach, 0), axis->direction };
            }
        }
        if (approach != 0)
            first_opening =
                fmin(first_opening, (axis->distance + copysign(reach, approach)) / approach);
    }
    return last_closing >= 0 && last_closing <= first_opening;
}

bool box_sweep(const box_t *box, loka_vec3_t motion, const box_t *obstacle, box_contact_t *out)
{
    axes_t axes;
    find_axes(&axes, box, obstacle);
    const axis_t *way_out = widest(&axes);
    if (gap_on(way_out) >= -BOX_SLACK_M)
        return sweep_from_outside(&axes, motion, out);
    /* From well inside, every way leads out. */
    if (box_contains(obstacle, box->centre))
        return false;
    *out = (box_contact_t){ 0, way_out->direction };
    return loka_vec3_dot(motion, way_out->direction) < -1e-9;
}

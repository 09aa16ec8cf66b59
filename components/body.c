#include "body.h"

#include "move.h"

/* Parents may form a ring, since no one entity can see that they do. */
enum { GENERATIONS_MAX = 16 };

loka_vec3_t body_size(loka_turn_t *turn)
{
    loka_vec3_t size = { 0 }, scale = { 1, 1, 1 };
    loka_value_vec3(loka_get(turn, "shape", "size"), &size);
    loka_value_vec3(loka_get(turn, "transform", "scale"), &scale);
    return loka_vec3_multiply(size, scale);
}

static const char *own_parent(loka_turn_t *turn)
{
    return loka_value_text(loka_get(turn, "transform", "parent"), "");
}

static const loka_neighbour_t *find(loka_turn_t *turn, const char *name)
{
    return name && *name ? loka_neighbour(turn, name) : NULL;
}

bool body_read(loka_turn_t *turn, body_t *out)
{
    *out = (body_t){ .frame.rotation.w = 1, .frame_scale = { 1, 1, 1 } };
    loka_pose_t local;
    if (!move_origin(turn, &local))
        return false;
    const char *parent_name = own_parent(turn);
    const loka_neighbour_t *parent = find(turn, parent_name);
    if (parent) {
        out->frame = parent->pose;
        out->frame_scale = parent->scale;
    }
    out->has_parent = *parent_name;
    out->pose = body_to_environment(out, local);
    out->size = loka_vec3_multiply(body_size(turn), out->frame_scale);
    return true;
}

loka_pose_t body_to_environment(const body_t *body, loka_pose_t local)
{
    return loka_pose_compose(body->frame, body->frame_scale, local);
}

loka_pose_t body_to_local(const body_t *body, loka_pose_t pose)
{
    loka_quat_t back = loka_quat_invert(body->frame.rotation);
    loka_vec3_t arm =
        loka_quat_rotate(back, loka_vec3_subtract(pose.position, body->frame.position));
    loka_vec3_t scale = body->frame_scale;
    return (loka_pose_t){ { arm.x / scale.x, arm.y / scale.y, arm.z / scale.z },
                          loka_quat_multiply(back, pose.rotation) };
}

bool neighbour_has(loka_turn_t *turn, const loka_neighbour_t *neighbour, const char *component)
{
    return loka_neighbour_get(turn, neighbour, component).type != LOKA_VOID;
}

static bool is_ancestor(loka_turn_t *turn, const char *name)
{
    const loka_neighbour_t *elder = find(turn, own_parent(turn));
    for (int i = 0; elder && i < GENERATIONS_MAX; i++, elder = find(turn, elder->parent))
        if (!strcmp(elder->name, name))
            return true;
    return false;
}

static bool is_obstacle(loka_turn_t *turn, const loka_neighbour_t *neighbour)
{
    if (loka_vec3_length(neighbour->size) == 0 || is_ancestor(turn, neighbour->name))
        return false;
    const loka_neighbour_t *elder = neighbour;
    for (int i = 0; elder && i < GENERATIONS_MAX; i++, elder = find(turn, elder->parent)) {
        bool is_own_child = elder->parent && !strcmp(elder->parent, loka_name(turn));
        if (is_own_child || neighbour_has(turn, elder, "avatar"))
            return false;
    }
    return true;
}

obstacles_t body_obstacles(loka_turn_t *turn, const box_t *box, double distance_m)
{
    loka_neighbours_t near = loka_near(turn, box->centre, box_radius(box) + distance_m);
    obstacles_t obstacles = { loka_allocate(turn, near.count * sizeof(obstacle_t)) };
    for (size_t i = 0; i < near.count; i++) {
        const loka_neighbour_t *neighbour = &near.items[i];
        if (is_obstacle(turn, neighbour))
            obstacles.items[obstacles.count++] =
                (obstacle_t){ neighbour, box_make(neighbour->pose, neighbour->size) };
    }
    return obstacles;
}

/* Metres and radians; right-handed axes with Y up. Freestanding, so WebAssembly can use it. */
#ifndef LOKA_GEOMETRY_H
#define LOKA_GEOMETRY_H

typedef struct {
    double x, y, z;
} loka_vec3_t;

typedef struct {
    double x, y, z, w;
} loka_quat_t;

typedef struct {
    loka_vec3_t position;
    loka_quat_t rotation;
} loka_pose_t;

static inline loka_vec3_t loka_vec3_add(loka_vec3_t a, loka_vec3_t b)
{
    return (loka_vec3_t){ a.x + b.x, a.y + b.y, a.z + b.z };
}

static inline loka_vec3_t loka_vec3_subtract(loka_vec3_t a, loka_vec3_t b)
{
    return (loka_vec3_t){ a.x - b.x, a.y - b.y, a.z - b.z };
}

static inline loka_vec3_t loka_vec3_scale(loka_vec3_t a, double factor)
{
    return (loka_vec3_t){ a.x * factor, a.y * factor, a.z * factor };
}

/* Axis by axis. */
static inline loka_vec3_t loka_vec3_multiply(loka_vec3_t a, loka_vec3_t b)
{
    return (loka_vec3_t){ a.x * b.x, a.y * b.y, a.z * b.z };
}

static inline double loka_vec3_dot(loka_vec3_t a, loka_vec3_t b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline loka_vec3_t loka_vec3_cross(loka_vec3_t a, loka_vec3_t b)
{
    return (loka_vec3_t){ a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x };
}

static inline double loka_vec3_length(loka_vec3_t a)
{
    return __builtin_sqrt(loka_vec3_dot(a, a));
}

/* The rotation `b`, then `a`. */
static inline loka_quat_t loka_quat_multiply(loka_quat_t a, loka_quat_t b)
{
    return (loka_quat_t){ a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
                          a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
                          a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w,
                          a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z };
}

static inline loka_quat_t loka_quat_invert(loka_quat_t q)
{
    return (loka_quat_t){ -q.x, -q.y, -q.z, q.w };
}

/* All zeros become no rotation. */
static inline loka_quat_t loka_quat_normalise(loka_quat_t q)
{
    double length = __builtin_sqrt(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w);
    if (length == 0)
        return (loka_quat_t){ .w = 1 };
    return (loka_quat_t){ q.x / length, q.y / length, q.z / length, q.w / length };
}

static inline loka_vec3_t loka_quat_rotate(loka_quat_t q, loka_vec3_t v)
{
    loka_vec3_t axis = { q.x, q.y, q.z };
    loka_vec3_t twice = loka_vec3_scale(loka_vec3_cross(axis, v), 2);
    return loka_vec3_add(loka_vec3_add(v, loka_vec3_scale(twice, q.w)),
                         loka_vec3_cross(axis, twice));
}

/* Where a child is, given its pose within a parent that has this pose and scale. */
static inline loka_pose_t loka_pose_compose(loka_pose_t parent, loka_vec3_t scale,
                                            loka_pose_t child)
{
    loka_vec3_t arm = loka_quat_rotate(parent.rotation, loka_vec3_multiply(child.position, scale));
    return (loka_pose_t){ loka_vec3_add(parent.position, arm),
                          loka_quat_multiply(parent.rotation, child.rotation) };
}

#endif

#include <loka/component.h>

typedef struct {
    const char *kind;
    loka_vec3_t size; /* Of the box round it, whose centre is the transform's position. */
    const char *color;
    double opacity;
} shape_t;

static loka_status_t shape_check(loka_turn_t *turn)
{
    const shape_t *shape = loka_self(turn);
    if (shape->size.x < 0 || shape->size.y < 0 || shape->size.z < 0)
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "shape.size cannot be negative on any axis");
    if (shape->opacity < 0 || shape->opacity > 1)
        return loka_fail(turn, LOKA_BAD_ARGUMENT,
                         "shape.opacity goes from 0 to 1, and cannot be %g", shape->opacity);
    return LOKA_OK;
}

static loka_status_t shape_set_size(loka_turn_t *turn)
{
    shape_t *shape = loka_self(turn);
    shape->size = *loka_argument(turn, 0).vec3;
    return shape_check(turn);
}

static loka_status_t shape_set_opacity(loka_turn_t *turn)
{
    shape_t *shape = loka_self(turn);
    shape->opacity = loka_argument(turn, 0).number;
    return shape_check(turn);
}

const loka_component_t shape_component = {
    .name = "shape",
    .summary = "A coloured box, sphere, cylinder or cone",
    .size = sizeof(shape_t),
    .initial = &(shape_t){ .kind = "box", .size = { 1, 1, 1 }, .color = "silver", .opacity = 1 },
    .attached = shape_check,
    .attributes = {
        { LOKA_FIELD(shape_t, kind), .shared = true, .choices = "box|sphere|cylinder|cone" },
        { LOKA_FIELD(shape_t, size), .shared = true, .meaning = LOKA_IS_SIZE,
          .setter = "set_size" },
        { LOKA_FIELD(shape_t, color), .shared = true },
        { LOKA_FIELD(shape_t, opacity), .shared = true, .setter = "set_opacity" },
    },
    .methods = {
        { "set_size", shape_set_size, { { "size", LOKA_VEC3 } }, .role = LOKA_PRIVATE },
        { "set_opacity", shape_set_opacity, { { "opacity", LOKA_FLOAT } }, .role = LOKA_PRIVATE },
    },
};

#include <loka/component.h>

typedef struct {
    double radius;
    const char *notices; /* A component that a thing must have; "" for anything. */
    loka_value_t inside;
} proximity_t;

static const double look_every_s = 0.1;
/* So that someone who stands on the edge does not enter and leave with every breath. */
static const double leaving_factor = 1.05;

static bool is_among(loka_value_t names, loka_value_t name)
{
    for (size_t i = 0; i < names.count; i++)
        if (loka_value_equal(loka_value_at(names, i), name))
            return true;
    return false;
}

static loka_value_t find_inside(loka_turn_t *turn, const proximity_t *proximity, loka_vec3_t centre)
{
    loka_neighbours_t near = loka_near(turn, centre, proximity->radius * leaving_factor);
    loka_value_t *names = loka_allocate(turn, near.count * sizeof *names);
    size_t count = 0;
    for (const loka_neighbour_t *other = near.items; other < near.items + near.count; other++) {
        loka_value_t name = loka_text(other->name);
        double reach = proximity->radius * (is_among(proximity->inside, name) ? leaving_factor : 1);
        if (loka_vec3_length(loka_vec3_subtract(other->pose.position, centre)) <= reach &&
            (!*proximity->notices || loka_neighbour_get(turn, other, proximity->notices).type))
            names[count++] = name;
    }
    return loka_list(names, count);
}

/* Produces the event for each of `names` that `others` lacks; false when there is none. */
static bool tell(loka_turn_t *turn, const char *event, loka_value_t names, loka_value_t others)
{
    bool has_told = false;
    for (size_t i = 0; names.type == LOKA_LIST && i < names.count; i++) {
        if (is_among(others, names.items[i]))
            continue;
        if (names.items[i].type == LOKA_TEXT)
            loka_produce(turn, event, names.items[i]);
        has_told = true;
    }
    return has_told;
}

static loka_status_t proximity_look(loka_turn_t *turn)
{
    proximity_t *proximity = loka_self(turn);
    const loka_neighbour_t *self = loka_neighbour(turn, loka_name(turn));
    if (!self)
        return LOKA_OK;
    loka_value_t before = proximity->inside;
    loka_value_t now = find_inside(turn, proximity, self->pose.position);
    bool has_lost = tell(turn, "Left", before, now);
    if (tell(turn, "Entered", now, before) || has_lost)
        proximity->inside = now;
    if (!before.count == !now.count)
        return LOKA_OK;
    return loka_produce(turn, "Occupied", loka_bool(now.count));
}

static loka_status_t proximity_attached(loka_turn_t *turn)
{
    return loka_timer_repeat(turn, "look", look_every_s);
}

const loka_component_t proximity_component = {
    .name = "proximity",
    .summary = "Produces events when people come near, and when they leave",
    .size = sizeof(proximity_t),
    .initial = &(proximity_t){ .radius = 1, .notices = "avatar" },
    .senses = true,
    .attached = proximity_attached,
    .attributes = {
        { LOKA_FIELD(proximity_t, radius), .shared = true },
        { LOKA_FIELD(proximity_t, notices) },
        { LOKA_FIELD(proximity_t, inside) },
    },
    .methods = { { "look", proximity_look, .role = LOKA_PRIVATE } },
    .produces = { { "Entered", LOKA_TEXT }, { "Left", LOKA_TEXT }, { "Occupied", LOKA_BOOL } },
};

/* A member sees only its own environment, yet a doorway must know where the next one begins. So
 * neighbouring spaces tell each other their boxes, and each shares what it has learned. */
#include <loka/component.h>

#include <math.h>

enum { NEIGHBOURS_MAX = 64 };
#define FIRST_RETRY_S 0.25
#define LAST_RETRY_S 30.0

typedef struct {
    const char *title;
    loka_vec3_t min, max;
    const char *floor_color, *sky_color;
    loka_vec3_t spawn;
    loka_value_t neighbours; /* [NAME] */
    loka_value_t boxes;      /* {NAME: {min, max}}, of each that it names or that names it. */
    double retry_s;
} space_t;

static loka_status_t check_neighbours(loka_turn_t *turn, loka_value_t neighbours)
{
    if (neighbours.type == LOKA_VOID)
        return LOKA_OK;
    if (neighbours.type != LOKA_LIST || neighbours.count > NEIGHBOURS_MAX)
        return loka_fail(turn, LOKA_BAD_ARGUMENT,
                         "space.neighbours must be a list of at most %d environments' names",
                         NEIGHBOURS_MAX);
    loka_error_t error;
    for (size_t i = 0; i < neighbours.count; i++)
        if (loka_name_check(loka_value_text(neighbours.items[i], ""), &error) != LOKA_OK)
            return loka_fail(turn, LOKA_BAD_ARGUMENT, "space.neighbours: %s", error.message);
    return LOKA_OK;
}

static loka_status_t space_changed(loka_turn_t *turn)
{
    space_t *space = loka_self(turn);
    loka_status_t status = check_neighbours(turn, space->neighbours);
    if (status != LOKA_OK || (!space->neighbours.count && !space->boxes.count))
        return status;
    space->retry_s = FIRST_RETRY_S;
    return loka_timer_start(turn, "survey", 0);
}

static loka_value_t own_box(loka_turn_t *turn, const space_t *space)
{
    loka_entry_t *entries = loka_allocate(turn, 2 * sizeof *entries);
    entries[0] = (loka_entry_t){ "min", loka_vec3(&space->min) };
    entries[1] = (loka_entry_t){ "max", loka_vec3(&space->max) };
    return loka_map(entries, 2);
}

/* Void forgets it. */
static void remember(loka_turn_t *turn, const char *name, loka_value_t box)
{
    space_t *space = loka_self(turn);
    if (loka_value_equal(loka_value_get(space->boxes, name), box))
        return;
    size_t known = space->boxes.type == LOKA_MAP ? space->boxes.count : 0, count = 0;
    loka_entry_t *entries = loka_allocate(turn, (known + 1) * sizeof *entries);
    for (size_t i = 0; i < known; i++)
        if (strcmp(space->boxes.entries[i].key, name) != 0)
            entries[count++] = space->boxes.entries[i];
    if (box.type != LOKA_VOID)
        entries[count++] = (loka_entry_t){ name, box };
    space->boxes = loka_map(entries, count);
}

static bool is_neighbour(const space_t *space, const char *name)
{
    for (size_t i = 0; i < space->neighbours.count; i++)
        if (!strcmp(space->neighbours.items[i].text, name))
            return true;
    return false;
}

static void greet(loka_turn_t *turn, const char *name)
{
    loka_call(turn, &(loka_call_t){ .to = name,
                                    .method = "adjoin",
                                    .arguments = LOKA_LIST_OF(loka_text(loka_name(turn)),
                                                              own_box(turn, loka_self(turn))),
                                    .then = "adjoined",
                                    .context = loka_text(name) });
}

static loka_status_t space_survey(loka_turn_t *turn)
{
    const space_t *space = loka_self(turn);
    for (size_t i = 0; i < space->neighbours.count; i++)
        greet(turn, space->neighbours.items[i].text);
    for (size_t i = 0; space->boxes.type == LOKA_MAP && i < space->boxes.count; i++)
        if (!is_neighbour(space, space->boxes.entries[i].key))
            greet(turn, space->boxes.entries[i].key);
    return LOKA_OK;
}

static loka_status_t space_adjoin(loka_turn_t *turn)
{
    const space_t *space = loka_self(turn);
    const char *name = loka_argument(turn, 0).text;
    if (space->boxes.count < NEIGHBOURS_MAX || is_neighbour(space, name))
        remember(turn, name, loka_argument(turn, 1));
    return loka_reply(turn, own_box(turn, space));
}

/* A neighbour may not have been created yet. */
static loka_status_t space_adjoined(loka_turn_t *turn)
{
    space_t *space = loka_self(turn);
    const char *name = loka_argument(turn, 1).text;
    const loka_error_t *failure = loka_failure(turn);
    if (!failure || !is_neighbour(space, name)) {
        remember(turn, name, loka_argument(turn, 0));
        return LOKA_OK;
    }
    if (loka_timer_is_running(turn, "survey"))
        return LOKA_OK;
    space->retry_s = fmin(space->retry_s * 2, LAST_RETRY_S);
    return loka_timer_start(turn, "survey", space->retry_s);
}

static loka_status_t space_set_min(loka_turn_t *turn)
{
    space_t *space = loka_self(turn);
    space->min = *loka_argument(turn, 0).vec3;
    return space_changed(turn);
}

static loka_status_t space_set_max(loka_turn_t *turn)
{
    space_t *space = loka_self(turn);
    space->max = *loka_argument(turn, 0).vec3;
    return space_changed(turn);
}

static loka_status_t space_set_neighbours(loka_turn_t *turn)
{
    space_t *space = loka_self(turn);
    space->neighbours = loka_argument(turn, 0);
    return space_changed(turn);
}

const loka_component_t space_component = {
    .name = "space",
    .summary = "On an environment: its extent, its look, where people arrive and what adjoins it",
    .size = sizeof(space_t),
    .initial = &(space_t){ .floor_color = "#d9d4c7",
                           .sky_color = "#cfe3f0",
                           .spawn = { 0, 1.6, 5 },
                           .neighbours = { LOKA_LIST },
                           .boxes = { LOKA_MAP },
                           .retry_s = FIRST_RETRY_S },
    .attached = space_changed,
    .attributes = {
        { LOKA_FIELD(space_t, title), .shared = true },
        { LOKA_FIELD(space_t, min), .shared = true, .setter = "set_min" },
        { LOKA_FIELD(space_t, max), .shared = true, .setter = "set_max" },
        { LOKA_FIELD(space_t, floor_color), .shared = true },
        { LOKA_FIELD(space_t, sky_color), .shared = true },
        { LOKA_FIELD(space_t, spawn), .shared = true },
        { LOKA_FIELD(space_t, neighbours), .shared = true, .setter = "set_neighbours" },
        { LOKA_FIELD(space_t, boxes), .shared = true },
        { LOKA_FIELD(space_t, retry_s), .live = true },
    },
    .methods = {
        { "adjoin", space_adjoin, { { "name", LOKA_TEXT }, { "box", LOKA_MAP } } },
        { "adjoined", space_adjoined, .variadic = true, .role = LOKA_PRIVATE },
        { "survey", space_survey, .role = LOKA_PRIVATE },
        { "set_min", space_set_min, { { "min", LOKA_VEC3 } }, .role = LOKA_PRIVATE },
        { "set_max", space_set_max, { { "max", LOKA_VEC3 } }, .role = LOKA_PRIVATE },
        { "set_neighbours", space_set_neighbours, { { "neighbours", LOKA_ANY } },
          .role = LOKA_PRIVATE },
    },
};

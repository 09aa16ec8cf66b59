/* A thing falls through `move`, so whatever filters that decides where it lands. At rest it has no
 * timer: it asks each of its supports to `bear` it, and they `disturb` it when they go. */
#include "body.h"
#include "move.h"
#include "room.h"

#include <math.h>

enum { LOAD_MAX = 1024 };

#define STEP_S (1.0 / 60)
#define TOP_SPEED 55.0
/* The mirror needs a moment to show what was created or moved along with this. */
#define ARRIVAL_S 0.25
#define LOOK_AGAIN_S 0.1
/* For a support that cannot promise to say when it goes. */
#define KEEP_WATCH_S 1.0
#define TOUCH_M (3 * BOX_SLACK_M)
/* The upward part of the steepest surface on which things stay put: about 25 degrees. */
#define LEVEL_ENOUGH 0.9

typedef struct {
    double acceleration;
    double ground; /* Its height, in a space that has no box to give it a floor. */
    double speed;
    loka_value_t load; /* The names of those that rest on this. */
} gravity_t;

static const loka_vec3_t up = { .y = 1 };

static bool can_fall(loka_turn_t *turn, const gravity_t *gravity)
{
    return gravity->acceleration > 0 && loka_has(turn, "transform") && !loka_has(turn, "fixed") &&
           !loka_has(turn, "avatar") && !*loka_holder(turn) &&
           !*loka_value_text(loka_get(turn, "transform", "parent"), "");
}

static loka_status_t wake(loka_turn_t *turn, double after_s)
{
    return loka_timer_is_running(turn, "fall") ? LOKA_OK : loka_timer_start(turn, "fall", after_s);
}

/* ---- Bearing others ---- */

static loka_status_t drop_load(loka_turn_t *turn)
{
    gravity_t *gravity = loka_self(turn);
    if (!gravity->load.count)
        return LOKA_OK;
    for (size_t i = 0; i < gravity->load.count; i++) {
        const char *name = loka_value_text(loka_value_at(gravity->load, i), NULL);
        if (name && loka_name_check(name, NULL) == LOKA_OK)
            loka_call(turn, &(loka_call_t){ .to = name, .method = "disturb", .then = "ignore" });
    }
    gravity->load = loka_list(NULL, 0);
    return LOKA_OK;
}

/* What rested here may have gone since. */
static loka_status_t ignore(loka_turn_t *turn)
{
    (void)turn;
    return LOKA_OK;
}

static bool is_close(loka_vec3_t a, loka_vec3_t b)
{
    return loka_vec3_length(loka_vec3_subtract(a, b)) < TOUCH_M;
}

static bool is_as_seen(loka_turn_t *turn, loka_pose_t seen, loka_vec3_t seen_size)
{
    body_t body;
    if (!body_read(turn, &body))
        return false;
    loka_quat_t turned = loka_quat_multiply(seen.rotation, loka_quat_invert(body.pose.rotation));
    return is_close(seen.position, body.pose.position) && is_close(seen_size, body.size) &&
           fabs(turned.w) > 0.99999;
}

/* False when the caller's mirror is behind, and this is no longer where it was seen. */
static loka_status_t gravity_bear(loka_turn_t *turn)
{
    gravity_t *gravity = loka_self(turn);
    if (strcmp(loka_argument(turn, 0).text, loka_environment(turn)) != 0 ||
        !is_as_seen(turn, *loka_argument(turn, 1).pose, *loka_argument(turn, 2).vec3))
        return loka_reply(turn, loka_bool(false));

    loka_value_t caller = loka_text(loka_caller(turn));
    size_t count = gravity->load.count;
    if (count >= LOAD_MAX)
        return loka_refuse(turn, "%s already bears %d things", loka_name(turn), LOAD_MAX);
    loka_value_t *names = loka_allocate(turn, (count + 1) * sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = loka_value_at(gravity->load, i);
        if (loka_value_equal(names[i], caller))
            return loka_reply(turn, loka_bool(true));
    }
    names[count] = caller;
    gravity->load = loka_list(names, count + 1);
    return loka_reply(turn, loka_bool(true));
}

/* ---- Resting ---- */

static void ask_to_bear(loka_turn_t *turn, const loka_neighbour_t *support)
{
    /* It would not notice its parent move. */
    if (support->parent && *support->parent) {
        wake(turn, KEEP_WATCH_S);
        return;
    }
    loka_call(turn, &(loka_call_t){ .to = support->name,
                                    .method = "bear",
                                    .arguments = LOKA_LIST_OF(loka_text(loka_environment(turn)),
                                                              loka_pose(&support->pose),
                                                              loka_vec3(&support->size)),
                                    .then = "borne" });
}

static loka_status_t gravity_borne(loka_turn_t *turn)
{
    const loka_error_t *failure = loka_failure(turn);
    if (failure)
        return wake(turn, failure->status == LOKA_NO_ENTITY ? LOOK_AGAIN_S : KEEP_WATCH_S);
    return loka_value_is_true(loka_argument(turn, 0)) ? LOKA_OK : wake(turn, LOOK_AGAIN_S);
}

/* Leans on each thing beneath it whose surface faces upward by at least `level`. */
static bool rest_on_supports(loka_turn_t *turn, const box_t *box, double level)
{
    if (!loka_has(turn, "solid"))
        return false;
    bool is_supported = false;
    obstacles_t near = body_obstacles(turn, box, TOUCH_M);
    for (size_t i = 0; i < near.count; i++) {
        box_contact_t contact;
        if (box_sweep(box, (loka_vec3_t){ .y = -TOUCH_M }, &near.items[i].box, &contact) &&
            contact.normal.y >= level) {
            ask_to_bear(turn, near.items[i].neighbour);
            is_supported = true;
        }
    }
    return is_supported;
}

/* ---- Falling ---- */

static loka_status_t halt(gravity_t *gravity)
{
    gravity->speed = 0;
    return LOKA_OK;
}

static loka_status_t gravity_fall(loka_turn_t *turn)
{
    gravity_t *gravity = loka_self(turn);
    body_t body;
    if (!can_fall(turn, gravity) || !body_read(turn, &body))
        return halt(gravity);
    room_t room;
    box_t box = box_make(body.pose, body.size);
    double ground_m = room_read(room_space(turn), &room) ? room.min.y : gravity->ground;
    double lowest_m = ground_m + box_extent(&box, up);
    if (box.centre.y <= lowest_m || rest_on_supports(turn, &box, LEVEL_ENOUGH))
        return halt(gravity);

    double speed = fmin(gravity->speed + gravity->acceleration * STEP_S, TOP_SPEED);
    loka_pose_t target = body.pose, reached;
    target.position.y = fmax(box.centre.y - speed * STEP_S, lowest_m);
    move_invoke(turn, target);
    move_origin(turn, &reached);
    double dropped_m = box.centre.y - reached.position.y;
    if (dropped_m > (box.centre.y - target.position.y) / 10) {
        gravity->speed = dropped_m / STEP_S;
        return loka_timer_start(turn, "fall", STEP_S);
    }
    /* Its first step got nowhere: it is wedged between slopes, or some filter holds it up. */
    bool is_stuck = gravity->speed == 0;
    gravity->speed = 0;
    if (!is_stuck)
        return loka_timer_start(turn, "fall", STEP_S);
    loka_timer_stop(turn, "fall");
    rest_on_supports(turn, &box, 0);
    return LOKA_OK;
}

static loka_status_t gravity_disturb(loka_turn_t *turn)
{
    gravity_t *gravity = loka_self(turn);
    drop_load(turn);
    return can_fall(turn, gravity) ? wake(turn, STEP_S) : halt(gravity);
}

/* A filter runs before the change, so it cannot tell what will be able to fall. */
static loka_status_t gravity_expect_change(loka_turn_t *turn)
{
    drop_load(turn);
    return wake(turn, STEP_S);
}

static loka_status_t gravity_attached(loka_turn_t *turn)
{
    return can_fall(turn, loka_self(turn)) ? wake(turn, ARRIVAL_S) : LOKA_OK;
}

const loka_component_t gravity_component = {
    .name = "gravity",
    .summary = "To imbue: things fall until the ground or something solid stops them",
    .size = sizeof(gravity_t),
    .initial = &(gravity_t){ .acceleration = 9.81, .load = { LOKA_LIST } },
    .senses = true,
    .attached = gravity_attached,
    .detached = drop_load,
    .attributes = {
        { LOKA_FIELD(gravity_t, acceleration) },
        { LOKA_FIELD(gravity_t, ground) },
        { LOKA_FIELD(gravity_t, speed), .live = true },
        { LOKA_FIELD(gravity_t, load), .live = true },
    },
    .methods = {
        { "disturb", gravity_disturb },
        { "bear", gravity_bear,
          { { "environment", LOKA_TEXT }, { "pose", LOKA_POSE }, { "size", LOKA_VEC3 } } },
        { "borne", gravity_borne, .variadic = true, .role = LOKA_PRIVATE },
        { "fall", gravity_fall, .role = LOKA_PRIVATE },
        { "ignore", ignore, .variadic = true, .role = LOKA_PRIVATE },
    },
    .filters = {
        { "attach", gravity_expect_change },
        { "detach", gravity_expect_change },
        { "loka.set", gravity_expect_change },
        { "loka.update", gravity_expect_change },
    },
};

/* Anything with a shape burns, unless it is `fireproof`. What has burned is `flammable` and
 * charred from then on, and so does not catch again from the neighbours that it lit. */
#include "body.h"

#include <math.h>

#define STEP_S 0.25
#define KINDLING_S 1.5 /* From a spark to full heat, and from that to ashes. */
#define SPREADING_HEAT 0.6

typedef struct {
    double heat;
    double age_s;
    double burn_s;  /* 0 for a fire that never goes out. */
    double reach_m; /* The widest gap that it leaps. */
} fire_t;

static bool can_catch(loka_turn_t *turn, const loka_neighbour_t *neighbour)
{
    loka_value_t flammable = loka_neighbour_get(turn, neighbour, "flammable");
    return !neighbour_has(turn, neighbour, "fire") &&
           !neighbour_has(turn, neighbour, "fireproof") &&
           loka_value_number(loka_value_get(flammable, "charred"), 0) == 0;
}

static void light(loka_turn_t *turn, const loka_neighbour_t *neighbour)
{
    loka_call_t call = { .to = neighbour->name, .method = "ignite", .then = "lit" };
    loka_value_t fire = loka_text("fire");
    if (!neighbour_has(turn, neighbour, "flammable")) {
        call.method = "attach";
        call.arguments = loka_list(&fire, 1);
    }
    loka_call(turn, &call);
}

/* Another fire may have got there first, and one that failed is tried again at the next step. */
static loka_status_t fire_lit(loka_turn_t *turn)
{
    (void)turn;
    return LOKA_OK;
}

static void spread(loka_turn_t *turn, const fire_t *fire)
{
    body_t body;
    if (!body_read(turn, &body))
        return;
    box_t box = box_make(body.pose, body.size);
    obstacles_t near = body_obstacles(turn, &box, fire->reach_m);
    for (size_t i = 0; i < near.count; i++)
        if (box_gap(&box, &near.items[i].box) <= fire->reach_m + BOX_SLACK_M &&
            can_catch(turn, near.items[i].neighbour))
            light(turn, near.items[i].neighbour);
}

static loka_status_t fire_burn(loka_turn_t *turn)
{
    fire_t *fire = loka_self(turn);
    if (!loka_has(turn, "flammable"))
        return loka_attach(turn, "flammable", loka_void());

    fire->age_s += STEP_S;
    double left_s = fire->burn_s > 0 ? fire->burn_s - fire->age_s : INFINITY;
    double kindling_s = fire->burn_s > 0 ? fmin(KINDLING_S, fire->burn_s / 3) : KINDLING_S;
    fire->heat = fmax(fmin(fmin(fire->age_s, left_s) / kindling_s, 1), 0);
    if (fire->burn_s > 0)
        loka_invoke(turn, "char", LOKA_LIST_OF(loka_float(fire->age_s / fire->burn_s)), NULL);
    if (left_s <= 0 || loka_has(turn, "fireproof"))
        return loka_detach(turn, "fire");
    if (fire->heat >= SPREADING_HEAT)
        spread(turn, fire);
    return LOKA_OK;
}

static loka_status_t fire_attached(loka_turn_t *turn)
{
    if (loka_has(turn, "fireproof"))
        return loka_refuse(turn, "%s is fireproof", loka_name(turn));
    loka_produce(turn, "Ignited", loka_void());
    return loka_timer_repeat(turn, "burn", STEP_S);
}

static loka_status_t fire_extinguish(loka_turn_t *turn)
{
    return loka_detach(turn, "fire");
}

const loka_component_t fire_component = {
    .name = "fire",
    .summary = "Burns for a while, spreads to what is near, and goes out",
    .size = sizeof(fire_t),
    .initial = &(fire_t){ .heat = 0.1, .burn_s = 20, .reach_m = 1 },
    .senses = true,
    .attached = fire_attached,
    .attributes = {
        { LOKA_FIELD(fire_t, heat), .shared = true, .live = true },
        { LOKA_FIELD(fire_t, age_s), .live = true },
        { LOKA_FIELD(fire_t, burn_s) },
        { LOKA_FIELD(fire_t, reach_m) },
    },
    .methods = {
        { "extinguish", fire_extinguish, .role = LOKA_VISITOR },
        { "burn", fire_burn, .role = LOKA_PRIVATE },
        { "lit", fire_lit, .variadic = true, .role = LOKA_PRIVATE },
    },
    .produces = { { "Ignited", LOKA_VOID } },
};

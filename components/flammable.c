#include <loka/component.h>

#include <math.h>

#define HEAL_STEP_S 1.0

typedef struct {
    double charred;
    double recover_s; /* From wholly charred to as good as new; 0 for never. */
} flammable_t;

static loka_status_t flammable_ignite(loka_turn_t *turn)
{
    return loka_has(turn, "fire") ? LOKA_OK : loka_attach(turn, "fire", loka_void());
}

/* Each call puts off the healing, which so begins once the fire is out. */
static loka_status_t flammable_char(loka_turn_t *turn)
{
    flammable_t *flammable = loka_self(turn);
    flammable->charred = fmin(fmax(flammable->charred, loka_argument(turn, 0).number), 1);
    return flammable->recover_s > 0 ? loka_timer_start(turn, "heal", HEAL_STEP_S) : LOKA_OK;
}

static loka_status_t flammable_heal(loka_turn_t *turn)
{
    flammable_t *flammable = loka_self(turn);
    if (flammable->recover_s <= 0)
        return LOKA_OK;
    flammable->charred = fmax(flammable->charred - HEAL_STEP_S / flammable->recover_s, 0);
    return flammable->charred > 0 ? loka_timer_start(turn, "heal", HEAL_STEP_S) : LOKA_OK;
}

const loka_component_t flammable_component = {
    .name = "flammable",
    .summary = "Visitors can set it alight, and it shows how much of it has burned",
    .size = sizeof(flammable_t),
    .attributes = {
        { LOKA_FIELD(flammable_t, charred), .shared = true, .live = true },
        { LOKA_FIELD(flammable_t, recover_s) },
    },
    .methods = {
        { "ignite", flammable_ignite, .role = LOKA_VISITOR },
        { "char", flammable_char, { { "fraction", LOKA_FLOAT } } },
        { "heal", flammable_heal, .role = LOKA_PRIVATE },
    },
};

#include "body.h"

#include <math.h>

typedef struct {
    double kilograms; /* 0 when it is to be estimated. */
    double density;   /* In kilograms a cubic metre. */
} mass_t;

/* How much of its box a shape fills. */
static double fullness(const char *kind)
{
    if (!strcmp(kind, "sphere"))
        return M_PI / 6;
    if (!strcmp(kind, "cylinder"))
        return M_PI / 4;
    return !strcmp(kind, "cone") ? M_PI / 12 : 1;
}

static loka_status_t mass_check(loka_turn_t *turn)
{
    const mass_t *mass = loka_self(turn);
    if (mass->kilograms < 0 || mass->density < 0)
        return loka_fail(turn, LOKA_BAD_ARGUMENT,
                         "mass.kilograms and mass.density cannot be negative");
    return LOKA_OK;
}

static loka_status_t mass_weigh(loka_turn_t *turn)
{
    const mass_t *mass = loka_self(turn);
    loka_status_t status = mass_check(turn);
    if (status != LOKA_OK)
        return status;
    if (mass->kilograms > 0)
        return loka_reply(turn, loka_float(mass->kilograms));
    loka_vec3_t size = body_size(turn);
    double filled = fullness(loka_value_text(loka_get(turn, "shape", "kind"), "box"));
    return loka_reply(turn, loka_float(size.x * size.y * size.z * filled * mass->density));
}

const loka_component_t mass_component = {
    .name = "mass",
    .summary = "Tells a thing's mass: as given, or else estimated from its volume",
    .size = sizeof(mass_t),
    .initial = &(mass_t){ .density = 1000 },
    .attached = mass_check,
    .attributes = { { LOKA_FIELD(mass_t, kilograms) }, { LOKA_FIELD(mass_t, density) } },
    .methods = { { "mass", mass_weigh, .role = LOKA_VISITOR } },
};

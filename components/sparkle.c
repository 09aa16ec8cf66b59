#include <loka/component.h>

/* Shows the effect, and lets the call go on to the environment's own `create`. */
static loka_status_t sparkle_create(loka_turn_t *turn)
{
    loka_value_t description = loka_argument(turn, 0);
    loka_value_t transform = loka_value_get(loka_value_get(description, "components"), "transform");
    loka_vec3_t position = { 0 };
    loka_value_vec3(loka_value_get(transform, "position"), &position);
    return loka_produce(turn, "Sparkled",
                        LOKA_MAP_OF({ "name", loka_value_get(description, "name") },
                                    { "position", loka_vec3(&position) }));
}

const loka_component_t sparkle_component = {
    .name = "sparkle",
    .summary = "On an environment: a burst of sparks wherever something is created",
    .precedence = 100,
    .filters = { { "create", sparkle_create } },
    .produces = { { "Sparkled", LOKA_MAP } },
};

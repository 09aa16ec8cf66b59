#include "room.h"

loka_value_t room_space(loka_turn_t *turn)
{
    const loka_neighbour_t *environment = loka_neighbour(turn, loka_environment(turn));
    return environment ? loka_neighbour_get(turn, environment, "space") : loka_void();
}

bool room_read(loka_value_t bounds, room_t *out)
{
    return loka_value_vec3(loka_value_get(bounds, "min"), &out->min) &&
           loka_value_vec3(loka_value_get(bounds, "max"), &out->max) && out->min.x < out->max.x &&
           out->min.y < out->max.y && out->min.z < out->max.z;
}

#include <loka/component.h>

typedef struct {
    const char *owner; /* Holds it for good, and so may move it. */
    const char *label, *color;
    double lapse_s; /* So that a bridge that dies leaves nobody standing about. */
} avatar_t;

static loka_status_t avatar_keep(loka_turn_t *turn)
{
    const avatar_t *avatar = loka_self(turn);
    return loka_timer_start(turn, "lapse", avatar->lapse_s);
}

const loka_component_t avatar_component = {
    .name = "avatar",
    .summary = "A person's presence, which lasts while it is kept",
    .size = sizeof(avatar_t),
    .initial = &(avatar_t){ .color = "steelblue", .lapse_s = 10 },
    .attached = avatar_keep,
    .attributes = {
        { LOKA_FIELD(avatar_t, owner), .shared = true, .meaning = LOKA_IS_HOLDER },
        { LOKA_FIELD(avatar_t, label), .shared = true },
        { LOKA_FIELD(avatar_t, color), .shared = true },
        { LOKA_FIELD(avatar_t, lapse_s) },
    },
    .methods = {
        { "keep", avatar_keep, .role = LOKA_HOLDER },
        { "lapse", loka_destroy, .role = LOKA_PRIVATE },
    },
};

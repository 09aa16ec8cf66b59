#include <loka/component.h>

typedef struct {
    bool on;
    const char *when, *event;
} toggle_t;

static loka_status_t turn_to(loka_turn_t *turn, bool on)
{
    toggle_t *toggle = loka_self(turn);
    if (toggle->on != on && *toggle->event)
        loka_produce(turn, toggle->event, loka_bool(on));
    toggle->on = on;
    return loka_reply(turn, loka_bool(on));
}

static loka_status_t toggle_flip(loka_turn_t *turn)
{
    const toggle_t *toggle = loka_self(turn);
    return turn_to(turn, !toggle->on);
}

static loka_status_t toggle_set(loka_turn_t *turn)
{
    return turn_to(turn, loka_argument(turn, 0).boolean);
}

const loka_component_t toggle_component = {
    .name = "toggle",
    .summary = "A switch, which a person or an event flips",
    .size = sizeof(toggle_t),
    .initial = &(toggle_t){ .when = "Pressed", .event = "Toggled" },
    .attributes = {
        { LOKA_FIELD(toggle_t, on), .shared = true, .setter = "set_on" },
        { LOKA_FIELD(toggle_t, when) },
        { LOKA_FIELD(toggle_t, event) },
    },
    .methods = {
        { "toggle", toggle_flip, .role = LOKA_VISITOR },
        { "set_on", toggle_set, { { "on", LOKA_BOOL } }, .role = LOKA_PRIVATE },
    },
    .produces = { { "event", LOKA_BOOL, .by_attribute = true } },
    .consumes = { { "when", toggle_flip, LOKA_ANY, .by_attribute = true } },
};

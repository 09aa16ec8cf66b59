#include <loka/component.h>

typedef struct {
    const char *event;
} button_t;

static loka_status_t button_press(loka_turn_t *turn)
{
    const button_t *button = loka_self(turn);
    return *button->event ? loka_produce(turn, button->event, loka_void()) : LOKA_OK;
}

const loka_component_t button_component = {
    .name = "button",
    .summary = "Produces an event when someone presses it",
    .size = sizeof(button_t),
    .initial = &(button_t){ .event = "Pressed" },
    .attributes = { { LOKA_FIELD(button_t, event) } },
    .methods = { { "press", button_press, .role = LOKA_VISITOR } },
    .produces = { { "event", LOKA_VOID, .by_attribute = true } },
};

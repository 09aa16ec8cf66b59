#include "stock.h"

extern const loka_component_t avatar_component;
extern const loka_component_t button_component;
extern const loka_component_t counter_component;
extern const loka_component_t doorway_component;
extern const loka_component_t fire_component;
extern const loka_component_t fireproof_component;
extern const loka_component_t fixed_component;
extern const loka_component_t flammable_component;
extern const loka_component_t follow_component;
extern const loka_component_t grabbable_component;
extern const loka_component_t gravity_component;
extern const loka_component_t mapping_component;
extern const loka_component_t mass_component;
extern const loka_component_t module_component;
extern const loka_component_t plug_component;
extern const loka_component_t proximity_component;
extern const loka_component_t shape_component;
extern const loka_component_t solid_component;
extern const loka_component_t space_component;
extern const loka_component_t sparkle_component;
extern const loka_component_t stopwatch_component;
extern const loka_component_t switchboard_component;
extern const loka_component_t timer_component;
extern const loka_component_t toggle_component;
extern const loka_component_t transform_component;

const loka_component_t *const loka_stock[] = {
    &avatar_component,    &button_component,
    &counter_component,   &doorway_component,
    &fire_component,      &fireproof_component,
    &fixed_component,     &flammable_component,
    &follow_component,    &grabbable_component,
    &gravity_component,   &mapping_component,
    &mass_component,      &module_component,
    &plug_component,      &proximity_component,
    &shape_component,     &solid_component,
    &space_component,     &sparkle_component,
    &stopwatch_component, &switchboard_component,
    &timer_component,     &toggle_component,
    &transform_component, NULL,
};

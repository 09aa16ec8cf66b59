#include <loka/component.h>

/* Only a mark, which fire looks for. */
const loka_component_t fireproof_component = {
    .name = "fireproof",
    .summary = "Never catches fire",
};

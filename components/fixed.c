#include <loka/component.h>

/* Only a mark, which gravity looks for. */
const loka_component_t fixed_component = {
    .name = "fixed",
    .summary = "Stays where it is put, as a shelf or a lintel does: gravity leaves it alone",
};

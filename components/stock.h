/* The components that come with Loka. They use the public API alone, as a world's own do. */
#ifndef LOKA_COMPONENTS_STOCK_H
#define LOKA_COMPONENTS_STOCK_H

#include <loka/component.h>

/* Ends with NULL. */
extern const loka_component_t *const loka_stock[];

#endif

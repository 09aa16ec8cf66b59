/* Finds the spheres near a point, whatever their sizes.
 *
 * There is one sparse grid for each power of two. A sphere lies in the one cell that holds its
 * centre, in the finest grid whose cells are as wide as it is. So moving costs the same for a wall
 * as for a marble, and a search looks half a cell further than it was asked to. */
#ifndef LOKA_MIRROR_GRID_H
#define LOKA_MIRROR_GRID_H

#include "base/map.h"

#include <loka/geometry.h>

enum { LOKA_GRID_LEVELS = 24 };

/* Kept inside the caller's item. All zeros is outside the grid. */
typedef struct loka_grid_entry {
    loka_vec3_t centre;
    double radius;
    struct loka_grid_entry *next, *previous;
    struct loka_grid_level *level;
    uint64_t cell;
} loka_grid_entry_t;

/* All zeros is empty. */
typedef struct {
    struct loka_grid_level {
        loka_map_t cells;
        int64_t low[3], high[3]; /* Round every cell used since it was last empty. */
    } levels[LOKA_GRID_LEVELS];
} loka_grid_t;

/* Adds the entry, or moves it. */
void loka_grid_put(loka_grid_t *grid, loka_grid_entry_t *entry, loka_vec3_t centre, double radius);
/* Harmless when it is outside. */
void loka_grid_remove(loka_grid_entry_t *entry);
/* Frees the grid, not its entries. */
void loka_grid_free(loka_grid_t *grid);

typedef struct {
    loka_vec3_t centre;
    double radius;
    void *context;
    void (*on_found)(void *context, loka_grid_entry_t *entry);
} loka_grid_search_t;

/* Finds each sphere that comes within the radius of the centre, and returns how many it tried. */
size_t loka_grid_search(const loka_grid_t *grid, const loka_grid_search_t *search);

#endif

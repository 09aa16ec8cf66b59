#include "mirror/grid.h"

#include "base/random.h"

#include <math.h>

enum { AXIS_BITS = 21, TOP_LEVEL = LOKA_GRID_LEVELS - 1 };

static const double finest_width_m = 2;
static const double farthest_cell = 0x1p40;

typedef struct loka_grid_level level_t;

static double width_of(size_t level)
{
    return finest_width_m * (double)((uint64_t)1 << level);
}

/* Sound for infinities and NaNs too. */
static void locate(loka_vec3_t point, double offset, double width, int64_t cell[3])
{
    const double axes[3] = { point.x, point.y, point.z };
    for (int i = 0; i < 3; i++) {
        double at = floor((axes[i] + offset) / width);
        cell[i] = (int64_t)(at > farthest_cell ? farthest_cell
                                               : (at > -farthest_cell ? at : -farthest_cell));
    }
}

/* Cells that are millions apart may share a key, which only makes a search try more. */
static uint64_t key_of(int64_t x, int64_t y, int64_t z)
{
    const uint64_t mask = ((uint64_t)1 << AXIS_BITS) - 1;
    uint64_t bits = ((uint64_t)x & mask) | ((uint64_t)y & mask) << AXIS_BITS |
                    ((uint64_t)z & mask) << (2 * AXIS_BITS);
    return loka_random_next(&bits); /* Mixes one to one. */
}

void loka_grid_remove(loka_grid_entry_t *entry)
{
    if (!entry->level)
        return;
    if (entry->next)
        entry->next->previous = entry->previous;
    if (entry->previous)
        entry->previous->next = entry->next;
    else if (entry->next)
        loka_map_put(&entry->level->cells, entry->cell, entry->next);
    else
        loka_map_remove(&entry->level->cells, entry->cell);
    entry->level = NULL;
}

static void widen(level_t *level, const int64_t cell[3])
{
    for (int i = 0; i < 3; i++) {
        if (!level->cells.count || cell[i] < level->low[i])
            level->low[i] = cell[i];
        if (!level->cells.count || cell[i] > level->high[i])
            level->high[i] = cell[i];
    }
}

void loka_grid_put(loka_grid_t *grid, loka_grid_entry_t *entry, loka_vec3_t centre, double radius)
{
    size_t index = 0;
    while (index < TOP_LEVEL && 2 * radius > width_of(index))
        index++;
    level_t *level = &grid->levels[index];
    int64_t cell[3];
    locate(centre, 0, width_of(index), cell);
    uint64_t key = key_of(cell[0], cell[1], cell[2]);

    entry->centre = centre;
    entry->radius = radius;
    widen(level, cell);
    if (entry->level == level && entry->cell == key)
        return;
    loka_grid_remove(entry);
    entry->level = level;
    entry->cell = key;
    entry->previous = NULL;
    entry->next = loka_map_put(&level->cells, key, entry);
    if (entry->next)
        entry->next->previous = entry;
}

void loka_grid_free(loka_grid_t *grid)
{
    for (size_t i = 0; i < LOKA_GRID_LEVELS; i++)
        loka_map_free(&grid->levels[i].cells);
}

static size_t search_cell(loka_grid_entry_t *entry, const loka_grid_search_t *search)
{
    size_t tried = 0;
    for (; entry; entry = entry->next, tried++) {
        loka_vec3_t apart = loka_vec3_subtract(entry->centre, search->centre);
        if (loka_vec3_length(apart) <= search->radius + entry->radius)
            search->on_found(search->context, entry);
    }
    return tried;
}

static size_t search_every_cell(const level_t *level, const loka_grid_search_t *search)
{
    size_t tried = 0;
    loka_grid_entry_t *first;
    LOKA_MAP_EACH (first, &level->cells)
        tried += search_cell(first, search);
    return tried;
}

static size_t search_level(const level_t *level, double width, const loka_grid_search_t *search)
{
    int64_t low[3], high[3];
    locate(search->centre, -search->radius - width / 2, width, low);
    locate(search->centre, search->radius + width / 2, width, high);
    double cells = 1;
    for (int i = 0; i < 3; i++) {
        low[i] = low[i] > level->low[i] ? low[i] : level->low[i];
        high[i] = high[i] < level->high[i] ? high[i] : level->high[i];
        if (low[i] > high[i])
            return 0;
        cells *= (double)(high[i] - low[i] + 1);
    }
    if (cells > (double)level->cells.count || cells >= 1 << AXIS_BITS)
        return search_every_cell(level, search);

    size_t tried = 0;
    for (int64_t x = low[0]; x <= high[0]; x++)
        for (int64_t y = low[1]; y <= high[1]; y++)
            for (int64_t z = low[2]; z <= high[2]; z++)
                tried += search_cell(loka_map_get(&level->cells, key_of(x, y, z)), search);
    return tried;
}

size_t loka_grid_search(const loka_grid_t *grid, const loka_grid_search_t *search)
{
    /* The top level takes spheres of any size, so its cells say nothing of their reach. */
    size_t tried = search_every_cell(&grid->levels[TOP_LEVEL], search);
    for (size_t i = 0; i < TOP_LEVEL; i++)
        if (grid->levels[i].cells.count)
            tried += search_level(&grid->levels[i], width_of(i), search);
    return tried;
}

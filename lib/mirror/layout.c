#include "mirror/layout.h"

#include "mirror/grid.h"

/* Those that name one parent, which need not exist. */
typedef struct {
    struct loka_spot *first;
    char parent[];
} family_t;

typedef struct loka_spot {
    loka_grid_entry_t entry; /* First, so that an entry is its spot. */
    loka_neighbour_t placed;
    family_t *family;
    struct loka_spot *next_sibling, *previous_sibling;
    size_t stale_rank; /* One more than its index among the stale; 0 when it is up to date. */
} spot_t;

struct loka_layout {
    const loka_replica_t *replica;
    loka_senses_t senses;
    bool is_built;
    loka_grid_t grid;
    loka_names_t families;
    LOKA_ARRAY(spot_t *) stale;
    LOKA_ARRAY(const spot_t *) found;
};

static const loka_reflection_t *parent_of(const loka_layout_t *layout,
                                          const loka_reflection_t *member)
{
    const char *name = member->body.parent;
    const loka_reflection_t *parent = name[0] ? loka_replica_find(layout->replica, name) : NULL;
    return parent && parent->has_body ? parent : NULL;
}

static loka_neighbour_t place(const loka_layout_t *layout, const loka_reflection_t *member)
{
    loka_neighbour_t placed = { .name = member->name,
                                .pose = { .rotation.w = 1 },
                                .scale = { 1, 1, 1 },
                                .parent = "",
                                .source = member };
    if (!member->has_body)
        return placed;

    const loka_reflection_t *line[LOKA_ANCESTORS_MAX + 1], *next = member;
    size_t count = 0;
    for (; next && count < LOKA_COUNT(line); next = parent_of(layout, next))
        line[count++] = next;
    size_t root = next ? 0 : count - 1;

    placed.pose = line[root]->body.pose;
    placed.scale = line[root]->body.scale;
    for (size_t i = root; i-- > 0;) {
        placed.pose = loka_pose_compose(placed.pose, placed.scale, line[i]->body.pose);
        placed.scale = loka_vec3_multiply(placed.scale, line[i]->body.scale);
    }
    placed.size = loka_vec3_multiply(member->body.size, placed.scale);
    placed.parent = member->body.parent;
    return placed;
}

/* ---- Families ---- */

static void leave_family(loka_layout_t *layout, spot_t *spot)
{
    family_t *family = spot->family;
    if (!family)
        return;
    *(spot->previous_sibling ? &spot->previous_sibling->next_sibling : &family->first) =
        spot->next_sibling;
    if (spot->next_sibling)
        spot->next_sibling->previous_sibling = spot->previous_sibling;
    if (!family->first)
        free(loka_names_remove(&layout->families, family->parent));
    spot->family = NULL;
}

static void join_family(loka_layout_t *layout, spot_t *spot, const char *parent)
{
    if (spot->family && strcmp(spot->family->parent, parent) == 0)
        return;
    leave_family(layout, spot);
    if (!parent[0])
        return;

    family_t *family = loka_names_get(&layout->families, parent);
    if (!family) {
        size_t size = strlen(parent) + 1;
        family = loka_heap_zeroed(sizeof *family + size);
        memcpy(family->parent, parent, size);
        loka_names_put(&layout->families, family->parent, family);
    }
    spot->family = family;
    spot->previous_sibling = NULL;
    spot->next_sibling = family->first;
    if (family->first)
        family->first->previous_sibling = spot;
    family->first = spot;
}

/* ---- Keeping up ---- */

static void mark(loka_layout_t *layout, spot_t *spot)
{
    if (spot->stale_rank)
        return;
    LOKA_PUSH(layout->stale, spot);
    spot->stale_rank = layout->stale.count;
}

static void mark_children(loka_layout_t *layout, const char *parent)
{
    const family_t *family =
        layout->families.map.count ? loka_names_get(&layout->families, parent) : NULL;
    for (spot_t *child = family ? family->first : NULL; child; child = child->next_sibling)
        mark(layout, child);
}

void loka_layout_touch(loka_layout_t *layout, loka_reflection_t *member)
{
    if (!layout->is_built)
        return;
    if (!member->spot) {
        member->spot = LOKA_NEW(spot_t);
        member->spot->placed.source = member;
    }
    mark(layout, member->spot);
}

void loka_layout_remove(loka_layout_t *layout, loka_reflection_t *member)
{
    spot_t *spot = member->spot;
    if (!spot)
        return;
    loka_grid_remove(&spot->entry);
    leave_family(layout, spot);
    if (spot->stale_rank) {
        spot_t *last = layout->stale.items[--layout->stale.count];
        last->stale_rank = spot->stale_rank;
        layout->stale.items[spot->stale_rank - 1] = last;
    }
    mark_children(layout, member->name);
    free(spot);
    member->spot = NULL;
}

static void refresh(loka_layout_t *layout, spot_t *spot)
{
    const loka_reflection_t *member = spot->placed.source;
    spot->placed = place(layout, member);
    join_family(layout, spot, spot->placed.parent);
    if (member->has_body)
        loka_grid_put(&layout->grid, &spot->entry, spot->placed.pose.position,
                      loka_vec3_length(spot->placed.size) / 2);
    else
        loka_grid_remove(&spot->entry);
    mark_children(layout, member->name);
}

static void catch_up(loka_layout_t *layout)
{
    if (!layout->is_built) {
        layout->is_built = true;
        loka_reflection_t *member;
        for (size_t cursor = 0; (member = loka_replica_next(layout->replica, &cursor));)
            loka_layout_touch(layout, member);
    }
    /* The list grows as children join it. Marks stay until the end, so a cycle goes round once. */
    for (size_t i = 0; i < layout->stale.count; i++)
        refresh(layout, layout->stale.items[i]);
    LOKA_EACH (spot, layout->stale)
        (*spot)->stale_rank = 0;
    layout->stale.count = 0;
}

/* ---- Senses ---- */

static void on_found(void *context, loka_grid_entry_t *entry)
{
    loka_layout_t *layout = context;
    const spot_t *spot = (const spot_t *)entry;
    LOKA_PUSH(layout->found, spot);
}

static loka_neighbours_t sense_near(void *context, loka_arena_t *arena, loka_vec3_t centre,
                                    double radius)
{
    loka_layout_t *layout = context;
    catch_up(layout);
    layout->found.count = 0;
    loka_grid_search(&layout->grid, &(loka_grid_search_t){ centre, radius, layout, on_found });

    loka_neighbour_t *items = LOKA_ARENA_NEW(arena, loka_neighbour_t, layout->found.count);
    for (size_t i = 0; i < layout->found.count; i++)
        items[i] = layout->found.items[i]->placed;
    return (loka_neighbours_t){ items, layout->found.count };
}

static const loka_neighbour_t *sense_find(void *context, loka_arena_t *arena, const char *name)
{
    const loka_layout_t *layout = context;
    const loka_reflection_t *member = loka_replica_find(layout->replica, name);
    if (!member)
        return NULL;
    loka_neighbour_t *neighbour = LOKA_ARENA_NEW(arena, loka_neighbour_t, 1);
    *neighbour = place(layout, member);
    return neighbour;
}

static loka_slice_t sense_part(void *context, const loka_neighbour_t *neighbour,
                               const char *component)
{
    (void)context;
    return loka_reflection_part(neighbour->source, component);
}

const loka_senses_t *loka_layout_senses(const loka_layout_t *layout)
{
    return &layout->senses;
}

loka_layout_t *loka_layout_new(const loka_replica_t *replica)
{
    loka_layout_t *layout = LOKA_NEW(loka_layout_t);
    layout->replica = replica;
    layout->senses = (loka_senses_t){ layout, sense_near, sense_find, sense_part };
    return layout;
}

void loka_layout_destroy(loka_layout_t **layout)
{
    loka_layout_t *self = *layout;
    if (!self)
        return;
    loka_reflection_t *member;
    for (size_t cursor = 0; (member = loka_replica_next(self->replica, &cursor));)
        loka_layout_remove(self, member);
    loka_grid_free(&self->grid);
    loka_names_free(&self->families);
    free(self->stale.items);
    free(self->found.items);
    free(self);
    *layout = NULL;
}

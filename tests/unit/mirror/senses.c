#include "frames.h"

#include "base/random.h"
#include "mirror/grid.h"

#include <inttypes.h>
#include <math.h>

static loka_replica_t *replica;
static const loka_senses_t *senses;
static uint64_t state;

static void set_up(void)
{
    replica = loka_replica_new();
    senses = loka_replica_senses(replica);
}

static void tear_down(void)
{
    loka_replica_destroy(&replica);
    free_frames();
}

TestSuite(senses, .init = set_up, .fini = tear_down);

static void send(void)
{
    loka_replica_apply(replica, finish((loka_frame_header_t){ .node = 1 }));
}

static loka_frame_body_t cube_at(loka_vec3_t position, const char *parent)
{
    return (loka_frame_body_t){ { position, { .w = 1 } }, parent, { 1, 1, 1 }, { 1, 1, 1 } };
}

static loka_neighbours_t near(loka_vec3_t centre, double radius)
{
    return senses->near(senses->context, &arena, centre, radius);
}

static double between(double low, double high)
{
    return low + (high - low) * loka_random_fraction(&state);
}

static loka_vec3_t anywhere(double reach)
{
    return (loka_vec3_t){ between(-reach, reach), between(-reach, reach) / 8,
                          between(-reach, reach) };
}

Test(senses, a_child_is_placed_through_its_parent)
{
    loka_frame_body_t table = cube_at((loka_vec3_t){ 10, 0, 0 }, NULL);
    table.pose.rotation = (loka_quat_t){ .y = M_SQRT1_2, .w = M_SQRT1_2 };
    table.scale = (loka_vec3_t){ 2, 2, 2 };
    put_body(1, "table", table);
    put_body(2, "cup", cube_at((loka_vec3_t){ 3, 0, 0 }, "table"));
    send();
    loka_neighbours_t found = near((loka_vec3_t){ 10, 0, -6 }, 0.1);
    cr_assert(eq(sz, found.count, 1));
    cr_assert(eq(str, (char *)found.items[0].name, "cup"));
    cr_assert(eq(dbl, found.items[0].size.x, 2));

    put_removal(1, 1);
    send();
    cr_assert(eq(sz, near((loka_vec3_t){ 10, 0, -6 }, 0.1).count, 0));
    cr_assert(eq(sz, near((loka_vec3_t){ 3, 0, 0 }, 0.1).count, 1));
}

Test(senses, members_of_a_cycle_stand_by_themselves)
{
    put_body(1, "hen", cube_at((loka_vec3_t){ 5, 0, 0 }, "egg"));
    put_body(2, "egg", cube_at((loka_vec3_t){ 50, 0, 0 }, "hen"));
    send();
    cr_assert(eq(sz, near((loka_vec3_t){ 5, 0, 0 }, 1).count, 1));
    cr_assert(eq(dbl, senses->find(senses->context, &arena, "egg")->pose.position.x, 50));
}

Test(senses, one_with_no_body_is_found_by_name_but_is_not_near)
{
    loka_frame_part_t space = { "space", loka_slice_of("\x81\xa1t\x01") };
    loka_frame_put_entity(&writer.pieces, &(loka_frame_entity_t){ 1, 1, "hall", &space, 1 });
    send();
    cr_assert(eq(sz, near((loka_vec3_t){ 0 }, INFINITY).count, 0));
    const loka_neighbour_t *hall = senses->find(senses->context, &arena, "hall");
    cr_assert(loka_slice_equal(senses->part(senses->context, hall, "space"), space.attributes));
}

enum { NAMES = 150 };

static void change_something(void)
{
    uint64_t id = 1 + loka_random_next(&state) % NAMES, action = loka_random_next(&state) % 8;
    const char *parent =
        action < 2 ? loka_arena_format(&arena, "%" PRIu64, loka_random_next(&state) % NAMES) : NULL;
    loka_frame_body_t body = cube_at(anywhere(action == 2 ? 1e7 : 60), parent);
    body.size = (loka_vec3_t){ pow(10, between(-3, action == 2 ? 9 : 2.5)), 0.01, 0.01 };
    body.pose.rotation = loka_quat_normalise((loka_quat_t){ between(-1, 1), between(-1, 1), 0, 1 });
    if (action < 5)
        put_body(id, loka_arena_format(&arena, "%" PRIu64, id), body);
    else if (action < 7)
        loka_frame_add_pose(&writer, id, &body.pose, action == 5);
    else
        put_removal(id, 1);
    send();
}

/* `find` places each member afresh, with no grid and no cache. Returns how many were near. */
static size_t check_against_all(loka_vec3_t centre, double radius, uint64_t seed)
{
    loka_neighbours_t found = near(centre, radius);
    size_t expected = 0;
    const loka_reflection_t *member;
    for (size_t cursor = 0; (member = loka_replica_next(replica, &cursor));) {
        const loka_neighbour_t *placed = senses->find(senses->context, &arena, member->name);
        double distance = loka_vec3_length(loka_vec3_subtract(placed->pose.position, centre));
        size_t is_near = distance <= radius + loka_vec3_length(placed->size) / 2, listed = 0;
        LOKA_EACH (neighbour, found)
            listed += neighbour->source == member;
        if (listed != is_near)
            cr_fatal("seed %" PRIu64 ": %s is listed %zu times", seed, member->name, listed);
        expected += is_near;
    }
    return expected;
}

Test(senses, near_agrees_with_trying_every_member)
{
    size_t hits = 0;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        state = seed;
        for (int step = 0; step < 300; step++) {
            for (uint64_t changes = loka_random_next(&state) % 6; changes > 0; changes--)
                change_something();
            hits += check_against_all(anywhere(60), pow(10, between(-2, 2)), seed);
            loka_arena_reset(&arena);
        }
    }
    cr_assert(gt(sz, hits, 10000));
}

static void count_one(void *context, loka_grid_entry_t *entry)
{
    (void)entry;
    ++*(size_t *)context;
}

Test(senses, a_search_among_10000_movers_and_a_vast_wall_tries_few)
{
    enum { MOVERS = 10000 };
    static loka_grid_entry_t movers[MOVERS], wall;
    loka_grid_t grid = { 0 };
    loka_grid_put(&grid, &wall, (loka_vec3_t){ 0, 0, 400 }, 5000);
    for (int tick = 0; tick < 3; tick++)
        for (size_t i = 0; i < MOVERS; i++)
            loka_grid_put(&grid, &movers[i], anywhere(50), 0.2);

    size_t found = 0;
    size_t tried =
        loka_grid_search(&grid, &(loka_grid_search_t){ { 1, 1, 1 }, 3, &found, count_one });
    cr_assert(gt(sz, found, 1));
    cr_assert(lt(sz, tried, 100));
    loka_grid_free(&grid);
}

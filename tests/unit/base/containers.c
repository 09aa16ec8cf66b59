#include "base/arena.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/random.h"

#include <criterion/criterion.h>
#include <criterion/new/assert.h>
#include <stdalign.h>
#include <stdio.h>

enum { KEYS = 300, STEPS = 20000 };

/* A plain array is the model. */
Test(map, both_kinds_follow_any_run_of_puts_and_removals)
{
    static char names[KEYS][16], items[STEPS];
    for (int i = 0; i < KEYS; i++)
        snprintf(names[i], sizeof names[i], "n%d", i);

    for (uint64_t seed = 1; seed <= 10; seed++) {
        uint64_t random = seed;
        void *model[KEYS] = { 0 }, *item;
        loka_map_t map = { 0 };
        loka_names_t named = { 0 };
        size_t mistakes = 0, expected = 0, seen = 0;
        for (int step = 0; step < STEPS; step++) {
            uint64_t key = loka_random_next(&random) % KEYS;
            item = loka_random_next(&random) % 2 ? &items[step] : NULL;
            mistakes += loka_map_get(&map, key << 20) != model[key];
            mistakes += loka_names_get(&named, names[key]) != model[key];
            mistakes += model[key] != (item ? loka_map_put(&map, key << 20, item)
                                            : loka_map_remove(&map, key << 20));
            mistakes += model[key] != (item ? loka_names_put(&named, names[key], item)
                                            : loka_names_remove(&named, names[key]));
            expected += (item != NULL) - (model[key] != NULL);
            model[key] = item;
        }
        LOKA_NAMES_EACH (item, &named)
            seen++;
        cr_assert(eq(sz, mistakes, 0), "seed %d", (int)seed);
        cr_assert(eq(sz, map.count, expected));
        cr_assert(eq(sz, seen, expected));
        loka_map_free(&map);
        loka_names_free(&named);
    }
}

Test(arena, allocations_are_aligned_and_never_overlap)
{
    uint64_t random = 1;
    loka_arena_t arena = { 0 };
    for (int use = 0; use < 3; use++) {
        uint8_t *blocks[200];
        size_t sizes[200], mistakes = 0;
        for (size_t i = 0; i < LOKA_COUNT(blocks); i++) {
            sizes[i] = loka_random_next(&random) % (i % 20 ? 100 : 200000);
            blocks[i] = memset(loka_arena_allocate(&arena, sizes[i]), (int)i, sizes[i]);
            mistakes += (uintptr_t)blocks[i] % alignof(max_align_t) != 0;
        }
        for (size_t i = 0; i < LOKA_COUNT(blocks); i++)
            for (size_t at = 0; at < sizes[i]; at++)
                mistakes += blocks[i][at] != i;
        cr_assert(eq(sz, mistakes, 0));
        loka_arena_reset(&arena);
    }
    loka_arena_free(&arena);
}

Test(buffer, printed_text_is_whole_and_terminated_at_every_size)
{
    loka_buffer_t buffer = { 0 };
    size_t expected = 0;
    for (int width = 1; width < 300; width++) {
        loka_buffer_print(&buffer, "%*s", width, "x");
        expected += (size_t)width;
        cr_assert(buffer.size == expected && strlen((char *)buffer.data) == expected);
    }
    loka_buffer_free(&buffer);
}

Test(array, items_keep_their_order_as_it_grows)
{
    LOKA_ARRAY(int) numbers = { 0 };
    for (int i = 0; i < 1000; i++)
        LOKA_PUSH(numbers, i);
    int in_order = 0;
    LOKA_EACH (number, numbers)
        in_order += *number == in_order;
    cr_assert(eq(int, in_order, 1000));
    free(numbers.items);
}

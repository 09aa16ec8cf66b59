#include "base/memory.h"
#include "base/random.h"
#include "value/check.h"
#include "value/pack.h"

#include <criterion/criterion.h>
#include <criterion/new/assert.h>
#include <math.h>

enum { SEEDS = 1000 };

static loka_arena_t arena;
static loka_buffer_t packed;
static uint64_t state;

static uint64_t below(uint64_t bound)
{
    return loka_random_next(&state) % bound;
}

/* Mostly small, but also on each side of where MessagePack changes form. */
static size_t some_size(size_t most)
{
    const size_t edges[] = { 15, 16, 31, 32, 255, 256, 65535, 65536 };
    size_t edge = edges[below(LOKA_COUNT(edges))];
    return below(8) || edge > most ? below(5) : edge;
}

static const char *some_text(void)
{
    const char *pieces[] = { "", "\"", "\\", "\n", "\x01", "é", "🌍", "$bytes " };
    return loka_arena_format(&arena, "%*s", (int)some_size(SIZE_MAX),
                             pieces[below(LOKA_COUNT(pieces))]);
}

static loka_value_t some_value(int depth_left);

static loka_value_t some_container(int depth_left)
{
    size_t count = some_size(depth_left == 1 ? 256 : 16);
    loka_value_t *items = LOKA_ARENA_NEW(&arena, loka_value_t, count);
    loka_entry_t *entries = LOKA_ARENA_NEW(&arena, loka_entry_t, count);
    for (size_t i = 0; i < count; i++) {
        items[i] = some_value(depth_left - 1);
        entries[i] =
            (loka_entry_t){ loka_arena_format(&arena, "%zu%.20s", i, some_text()), items[i] };
    }
    return below(2) ? loka_list(items, count) : loka_map(entries, count);
}

static loka_value_t some_value(int depth_left)
{
    static const loka_pose_t pose = { { 0.1, -2, 3e9 }, { 0, 0, 0, 1 } };
    loka_value_t bits = { LOKA_FLOAT, .integer = (int64_t)loka_random_next(&state) };
    switch (below(depth_left ? 12 : 7)) {
    case 0:
        return below(3) ? loka_bool(below(2)) : loka_void();
    case 1:
        return loka_int(bits.integer >> below(64));
    case 2:
        return isfinite(bits.number) ? bits : loka_float(0.5);
    case 3:
        return loka_float((double)below(1000) / 8);
    case 4:
        return loka_text(some_text());
    case 5: {
        const char *text = some_text();
        return loka_bytes(text, strlen(text) + below(2));
    }
    case 6:
        return below(2) ? loka_pose(&pose) : loka_vec3(&pose.position);
    default:
        return some_container(depth_left);
    }
}

static loka_value_t pack_seed(int seed, int depth)
{
    loka_arena_reset(&arena);
    state = (uint64_t)seed;
    loka_value_t value = some_value(depth);
    packed.size = 0;
    loka_pack(&packed, value);
    return value;
}

/* From a block of exactly that size, so that ASan sees a read past its end. */
static loka_status_t unpack_exactly(const void *bytes, size_t size, loka_error_t *error)
{
    loka_value_t value;
    loka_arena_t scratch = { 0 };
    void *copy = loka_heap_copy(bytes, size);
    loka_status_t status = loka_unpack(&scratch, (loka_slice_t){ copy, size }, &value, error);
    if (status == LOKA_OK && loka_value_check(value, NULL) != LOKA_OK)
        cr_fatal("an unsound value was accepted");
    free(copy);
    loka_arena_free(&scratch);
    return status;
}

Test(value, any_value_survives_packing_json_and_copying)
{
    for (int seed = 1; seed <= SEEDS; seed++) {
        loka_value_t value = pack_seed(seed, 3), unpacked, parsed, copy = loka_value_copy(value);
        char *json = loka_value_to_json(value);
        loka_unpack(&arena, loka_buffer_slice(&packed), &unpacked, NULL);
        loka_value_from_json(json, strlen(json), &parsed, NULL);
        if (!loka_value_equal(value, unpacked) || !loka_value_equal(value, parsed) ||
            !loka_value_equal(value, copy))
            cr_fatal("seed %d: %.200s", seed, json);
        loka_value_free(&parsed);
        loka_value_free(&copy);
        free(json);
    }
}

Test(value, what_is_cut_short_is_always_refused)
{
    for (int seed = 1; seed <= SEEDS; seed++) {
        pack_seed(seed, 2);
        if (packed.size > 1 && !unpack_exactly(packed.data, 1 + below(packed.size - 1), NULL))
            cr_fatal("seed %d", seed);
    }
}

Test(value, damaged_bytes_are_refused_or_give_a_sound_value)
{
    int refused = 0;
    for (int seed = 1; seed <= SEEDS; seed++) {
        pack_seed(seed, 2);
        for (int damage = 0; damage < 5; damage++) {
            packed.data[below(packed.size < 64 ? packed.size : 64)] = (uint8_t)below(256);
            refused += unpack_exactly(packed.data, packed.size, NULL) != LOKA_OK;
        }
    }
    cr_assert(gt(int, refused, SEEDS));
}

Test(value, malformed_messagepack_is_refused_with_its_cause)
{
    const char *const cases[][2] = {
        { "\xDD\xFF\xFF\xFF\xFF", "cut short" },
        { "\xA1\xFF", "UTF-8" },
        { "\xCA\x7F\xC1\x01\x01", "finite" },
        { "\xCF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF", "64 signed bits" },
        { "\x81\x01\x01", "keys must be text" },
        { "\x01\x01", "stray bytes" },
        { "\xD4\x01\x01", "does not use" },
    };
    for (size_t i = 0; i < LOKA_COUNT(cases); i++) {
        loka_error_t error = { 0 };
        unpack_exactly(cases[i][0], strlen(cases[i][0]), &error);
        cr_assert(strstr(error.message, cases[i][1]) != NULL, "case %zu: %s", i, error.message);
    }
}

Test(value, nesting_ends_at_the_limit)
{
    uint8_t lists[LOKA_DEPTH_MAX + 2];
    memset(lists, 0x91, sizeof lists);
    lists[LOKA_DEPTH_MAX + 1] = 1;
    cr_assert(eq(int, unpack_exactly(lists, sizeof lists, NULL), LOKA_BAD_ARGUMENT));
    cr_assert(eq(int, unpack_exactly(lists + 1, sizeof lists - 1, NULL), LOKA_OK));
}

Test(value, malformed_json_is_refused)
{
    const char *cases[] = { "",
                            "[1,",
                            "1 2",
                            "1e999",
                            "NaN",
                            "\"\\u0000\"",
                            "\"\xFF\"",
                            "{\"a\":1,\"a\":2}",
                            "9223372036854775808" };
    for (size_t i = 0; i < LOKA_COUNT(cases); i++) {
        loka_value_t value;
        cr_assert(loka_value_from_json(cases[i], strlen(cases[i]), &value, NULL) != LOKA_OK, "%s",
                  cases[i]);
    }
}

Test(value, equality_is_by_content)
{
    loka_entry_t a = { "a", loka_int(1) }, b = { "b", loka_int(2) }, other = { "b", loka_int(3) };
    cr_assert(loka_value_equal(loka_int(1), loka_float(1)));
    cr_assert(loka_value_equal(LOKA_MAP_OF(a, b), LOKA_MAP_OF(b, a)));
    cr_assert(not(loka_value_equal(LOKA_MAP_OF(a, b), LOKA_MAP_OF(a, other))));
    cr_assert(not(loka_value_equal(LOKA_MAP_OF(a), LOKA_MAP_OF(a, b))));
    cr_assert(not(loka_value_equal(loka_text("a"), loka_bytes("a", 1))));
}

Test(value, a_conversion_never_loses_anything)
{
    loka_value_t whole = loka_float(2), half = loka_float(2.5);
    loka_value_t pair = LOKA_LIST_OF(whole, half), triple = LOKA_LIST_OF(whole, half, loka_int(3));
    cr_assert(loka_value_convert(&arena, &whole, LOKA_INT) && whole.integer == 2);
    cr_assert(loka_value_convert(&arena, &triple, LOKA_VEC3) && triple.vec3->z == 3);
    cr_assert(not(loka_value_convert(&arena, &half, LOKA_INT)));
    cr_assert(not(loka_value_convert(&arena, &pair, LOKA_VEC3)));
}

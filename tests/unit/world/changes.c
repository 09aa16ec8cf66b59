#include "world/changes.h"

#include "worlds.h"

/* Between versions of the entity `a`, each written as it would follow `a:` in `section`. */
static void assert_changes(const char *section, const char *const *versions, const char *expected)
{
    loka_value_t descriptions[4];

    size_t count = 0;
    for (; versions[count]; count++) {
        const loka_world_t *world =
            read_sound(folder_with(test_format("%s a: %s}", section, versions[count])), NULL);
        descriptions[count] = description_of(world, "a");
    }

    loka_arena_t arena = { 0 };
    assert_json(
        loka_changes_between(&arena, loka_list(descriptions, count - 1), descriptions[count - 1]),
        expected);
    loka_arena_free(&arena);
}

static const char entities[] = "environments: {hall: , yard: }\nkinds: {k: }\nentities: {";

Test(changes, another_spelling_is_no_change)
{
    assert_changes(entities,
                   TEST_WORDS("{components: {shape: {opacity: 1, color: red}, counter: }}",
                              "{components: {counter: {}, shape: {color: 'red', opacity: 1.0}}}"),
                   "{}");
}

Test(changes, only_the_attribute_that_changed_is_set)
{
    assert_changes(
        entities,
        TEST_WORDS(
            "{components: {transform: {position: [1, 1, 1]}, shape: {kind: cone, color: red}}}",
            "{components: {transform: {position: [1, 1, 1]}, shape: {kind: cone, color: tan}}}"),
        "{\"components\":{\"shape\":{\"color\":\"tan\"}}}");
}

Test(changes, what_left_the_file_is_detached_or_unset)
{
    assert_changes(
        entities,
        TEST_WORDS(
            "{in: hall, kind: k, components: {counter: , shape: {color: red, precedence: 4}}}",
            "{components: {shape: , stopwatch: }}"),
        "{\"in\":\"\",\"kind\":\"\",\"detach\":[\"counter\"],\"components\":{\"stopwatch\":{}},"
        "\"unset\":{\"shape\":[\"color\",\"precedence\"]}}");
}

Test(changes, the_order_of_lent_components_counts)
{
    assert_changes("environments: {",
                   TEST_WORDS("{enforce: {solid: }, imbue: {mass: , counter: }}",
                              "{enforce: {solid: }, imbue: {counter: , mass: }}"),
                   "{\"imbue\":{\"counter\":{},\"mass\":{}}}");
}

Test(changes, what_an_unfinished_apply_may_have_done_is_undone)
{
    assert_changes(
        entities,
        TEST_WORDS("{in: hall, components: {counter: {value: 1}}}",
                   "{in: yard, components: {counter: {value: 2}, shape: }}",
                   "{in: hall, components: {counter: {value: 1}}}"),
        "{\"in\":\"hall\",\"detach\":[\"shape\"],\"components\":{\"counter\":{\"value\":1}}}");
}

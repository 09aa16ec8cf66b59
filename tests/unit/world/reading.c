#include "worlds.h"

static loka_value_t components_of(const char *yaml, const char *name)
{
    return loka_value_get(description_of(read_sound(folder_with(yaml), NULL), name), "components");
}

Test(reading, an_entity_overrides_its_kind_attribute_by_attribute)
{
    const char *yaml = "kinds:\n"
                       "  pawn: {extends: piece, components: {shape: {kind: cone}}}\n"
                       "  piece: {components: {transform: {}, shape: {kind: box, color: red}}}\n"
                       "entities:\n"
                       "  a: {kind: pawn, components: {counter: {}, shape: {color: blue}}}\n"
                       "  b: {kind: pawn}\n";
    assert_json(
        components_of(yaml, "a"),
        "{\"transform\":{},\"shape\":{\"kind\":\"cone\",\"color\":\"blue\"},\"counter\":{}}");
    assert_json(components_of(yaml, "b"),
                "{\"transform\":{},\"shape\":{\"kind\":\"cone\",\"color\":\"red\"}}");
}

Test(reading, a_plain_scalar_takes_the_declared_type)
{
    assert_json(components_of("entities:\n"
                              "  007:\n"
                              "    components:\n"
                              "      shape: {color: 0123, opacity: .5}\n"
                              "      stopwatch: {running: yes}\n"
                              "      counter: {value: -010}\n"
                              "      transform:\n",
                              "007"),
                "{\"shape\":{\"color\":\"0123\",\"opacity\":0.5},\"stopwatch\":{\"running\":true},"
                "\"counter\":{\"value\":-10},\"transform\":{}}");
}

Test(reading, aliases_and_merge_keys_repeat_what_they_name)
{
    assert_json(components_of("entities:\n"
                              "  a: {components: {shape: &look {kind: cone, color: red}}}\n"
                              "  b: {components: {shape: {<<: *look, color: blue}}}\n",
                              "b"),
                "{\"shape\":{\"kind\":\"cone\",\"color\":\"blue\"}}");
}

Test(reading, a_file_from_windows_in_a_folder_with_spaces_and_accents_reads_the_same)
{
    const char *file = test_write(test_format("%s/mon café/ma scène.yaml", test_folder()),
                                  "\xEF\xBB\xBF# Une scène\r\nentities:\r\n  thé:\r\n    "
                                  "components:\r\n      counter: {value: 3}\r\n");
    assert_json(description_of(read_sound(file, NULL), "thé"),
                "{\"name\":\"thé\",\"components\":{\"counter\":{\"value\":3}}}");
}

Test(reading, environments_come_first_and_parents_before_children)
{
    const loka_world_t *world =
        read_sound(folder_with("entities:\n"
                               "  hand: {in: hall, components: {transform: {parent: arm}}}\n"
                               "  arm: {in: hall, components: {transform: {parent: body}}}\n"
                               "  body: {in: hall}\n"
                               "environments: {hall: }\n"),
                   NULL);
    const char *order = "";
    LOKA_EACH (entity, world->entities)
        order = test_format("%s %s", order, (*entity)->name);
    cr_assert_str_eq(order, " hall body arm hand");
}

Test(reading, visitors_arrive_in_the_entry_or_else_the_first_environment)
{
    cr_assert_str_eq(read_sound(folder_with("environments: {b: , a: }"), NULL)->entry, "b");
    cr_assert_str_eq(read_sound(folder_with("environments: {b: , a: }\nentry: a"), NULL)->entry,
                     "a");
}

Test(reading, a_hundred_thousand_entities_are_read)
{
    loka_buffer_t yaml = { 0 };
    loka_buffer_print(&yaml, "environments: {hall: }\nentities:\n");
    for (int i = 0; i < 100000; i++)
        loka_buffer_print(&yaml, "  e%d: &a%d {in: hall, components: {counter: {value: %d}}}\n", i,
                          i, i);
    const loka_world_t *world = read_sound(folder_with((const char *)yaml.data), NULL);
    loka_buffer_free(&yaml);
    cr_assert(eq(sz, world->entities.count, 100001));
    assert_json(loka_value_get(description_of(world, "e99999"), "components"),
                "{\"counter\":{\"value\":99999}}");
}

/* ---- Faults ---- */

typedef struct {
    const char *yaml;
    int line;
    const char *cause;
} fault_t;

static void assert_faults(const fault_t *faults, size_t count)
{
    const char *folder = test_folder();
    for (const fault_t *fault = faults; fault < faults + count; fault++) {
        const char *file = test_write(test_format("%s/world.yaml", folder), fault->yaml);
        const char *said = read_faults(folder);
        TEST_CONTAINS(said, fault->cause);
        TEST_CONTAINS(said, test_format("%s:%d: ", file, fault->line));
    }
}

Test(faults, a_near_miss_gets_a_suggestion)
{
    const fault_t faults[] = {
        { "\nentites: {}", 2, "did you mean 'entities'?" },
        { "entities:\n  a:\n    componets: {}", 3, "did you mean 'components'?" },
        { "entities:\n  a:\n    components:\n      trasnform: {}", 4, "did you mean 'transform'?" },
        { "entities:\n  a:\n    components:\n      shape:\n        colour: red", 5,
          "did you mean 'color'?" },
        { "kinds: {pawn: }\nentities:\n  a: {kind: pwan}", 3, "did you mean 'pawn'?" },
        { "kinds:\n  piece:\n  pawn: {extends: peice}", 3, "did you mean 'piece'?" },
        { "environments: {hall: }\nentities:\n  a: {in: Hall}", 3, "did you mean 'hall'?" },
        { "environments: {hall: }\nentry: hal", 2, "did you mean 'hall'?" },
        { "environments:\n  hall:\n  yard: {components: {space: {neighbours: [hal]}}}", 3,
          "did you mean 'hall'?" },
        { "environments:\n  hall: {imbue: {counter: {only: [ad]}}}", 2, "did you mean 'add'?" },
        { "entities:\n  body:\n  arm: {components: {transform: {parent: bdoy}}}", 3,
          "did you mean 'body'?" },
        { "entities:\n  a: {counter: {}}", 2, "a component goes under 'components'" },
    };
    assert_faults(faults, LOKA_COUNT(faults));
}

Test(faults, a_wrong_value_is_refused_at_its_line)
{
    const fault_t faults[] = {
        { "entities:\n  a: {components: {counter: {value: many}}}", 2, "whole number" },
        { "entities:\n  a: {components: {counter: {value: 1.5}}}", 2, "whole number" },
        { "entities:\n  a: {components: {counter: {value: 99999999999999999999}}}", 2,
          "whole number" },
        { "entities:\n  a: {components: {transform: {position: [1, 2]}}}", 2, "3 numbers" },
        { "entities:\n  a: {components: {shape: {kind: blob}}}", 2, "blob" },
        { "entities:\n  a: {components: {shape: {opacity: .nan}}}", 2, "must be finite" },
        { "entities:\n  a: {components: {transform: {position: [0, -.inf, 0]}}}", 2,
          "must be finite" },
        { "entities:\n  a: {components: {transform: {position: [0, 1e999, 0]}}}", 2,
          "must be finite" },
        { "entities:\n  a:\n    components:\n      shape:\n        color: #ff0000", 5,
          "needs quotes" },
        { "entities:\n  a: {components: {counter: {precedence: high}}}", 2, "precedence" },
        { "entities:\n  a: {components: [counter]}", 2, "written as a map" },
        { "entities:\n  a: {components: {counter: 5}}", 2, "must be a map" },
        { "entities:\n  - a", 2, "must be a map" },
        { "environments:\n  a: {enforce: {solid: }, imbue: {solid: }}", 2,
          "both enforced and imbued" },
    };
    assert_faults(faults, LOKA_COUNT(faults));
}

Test(faults, a_bad_name_is_refused)
{
    const fault_t faults[] = {
        { "entities:\n  a/b: {}", 2, "cannot contain '/'" },
        { "entities:\n  \"a\\tb\": {}", 2, "control character" },
        { "entities:\n  \"a\\0b\": {}", 2, "no NUL" },
        { "entities:\n  '': {}", 2, "1 to 255 bytes" },
        { test_format("entities:\n  %0256d: {}", 1), 2, "1 to 255 bytes" },
        { "entities:\n  a: {}\n  caf\xE9: {}\n", 3, "UTF-8" },
        { "environments: {a: }\nentities: {a: }", 2, "in use by the environment on line 1" },
    };
    assert_faults(faults, LOKA_COUNT(faults));
}

Test(faults, broken_yaml_is_refused)
{
    const fault_t faults[] = {
        { "", 1, "the file is empty" },
        { "# Nothing yet.\n", 1, "the file is empty" },
        { "entities:\n\ta: {}", 2, "not tabs" },
        { "entities:\n  a:\n    in:\xC2\xA0hall\n    kind: k", 3, "no-break space" },
        { "entities:\n  a:\n    in: hall\n      kind: k", 4, "check the indentation" },
        { "entities:\n  a: {components: {}\n  b: {}", 3, "starts on line 2" },
        { "entities: {}\n---\nkinds: {}", 2, "one document" },
        { "entities:\n  a: {}\n  a: {}", 3, "duplicate key 'a'; it is also on line 2" },
        { "entities: {a: , b: , c: , d: , e: , f: , g: , h: , i: ,\n  c: }", 2,
          "duplicate key 'c'" },
        { "entities:\n  a: *b", 2, "no anchor &b" },
        { "entities:\n  [a]: {}", 2, "a key cannot be" },
        { "entities:\n  a: !thing {}", 2, "the tag '!thing'" },
    };
    assert_faults(faults, LOKA_COUNT(faults));
}

Test(faults, cycles_are_refused)
{
    const fault_t faults[] = {
        { "entities: &all\n  a: *all", 2, "contains itself" },
        { "kinds:\n  a: {extends: a}", 2, "cycle" },
        { "kinds:\n  a: {extends: b}\n  b: {extends: a}", 3, "cycle" },
        { "entities:\n  a: {components: {transform: {parent: b}}}\n  b: {components: {transform: "
          "{parent: a}}}",
          2, "cycle" },
    };
    assert_faults(faults, LOKA_COUNT(faults));
}

Test(faults, what_would_grow_without_bound_is_refused)
{
    const char *bomb = "x: [&a0 [a, a]", *kinds = "kinds: {k0: ", *deep = "x: ";
    for (int i = 1; i < 60; i++) {
        bomb = i < 40 ? test_format("%s, &a%d [*a%d, *a%d]", bomb, i, i - 1, i - 1) : bomb;
        kinds = test_format("%s, k%d: {extends: k%d}", kinds, i, i - 1);
        deep = test_format("%s[", deep);
    }
    const fault_t faults[] = {
        { test_format("%s]", bomb), 1, "aliases repeat more than" },
        { test_format("%s}", kinds), 1, "32 deep at most" },
        { deep, 1, "nested too deep" },
        { test_format("entities: {a: {components: {shape: {color: %01100000d}}}}", 1), 1,
          "more than 1 MiB" },
    };
    assert_faults(faults, LOKA_COUNT(faults));
}

Test(faults, connections_are_checked_with_their_types)
{
#define TWO "entities: {a: {components: {counter: }}, b: {components: {follow: }}}\nconnections:\n"
    const fault_t faults[] = {
        { TWO "- [a, b]\n- [a, c]", 4, "there is no entity 'c'" },
        { TWO "- [a, b]\n- [a, b]", 4, "also on line 3" },
        { TWO "- [a, a]", 3, "its own events" },
        { TWO "- a", 3, "[A, B]" },
        { TWO "- [a, b, {Changed: [x]}]", 3, "name" },
        { TWO "\n- [a, b, {Changed: Follow}]", 4,
          "a produces 'Changed' as int, but b consumes 'Follow' as text" },
        { "environments: {hall: {imbue: {follow: {when: Changed}}}}\n"
          "entities: {a: {components: {counter: }}, b: {in: hall}}\nconnections: [[b, a]]",
          3, "type mismatch" },
    };
    assert_faults(faults, LOKA_COUNT(faults));
}

Test(faults, what_this_version_lacks_is_named)
{
    const fault_t faults[] = {
        { "entities:\n  a: {device: {driver: osc}}", 2,
          "'device' is not supported by this version" },
    };
    assert_faults(faults, LOKA_COUNT(faults));
}

Test(faults, a_process_needs_a_list_of_words_and_plain_variables)
{
    const fault_t faults[] = {
        { "entities:\n  a: {process: {command: ls -l}}", 2, "no shell reads it" },
        { "entities:\n  a: {process: {command: [x], env: {A=B: c}}}", 2, "no = in the name" },
        { "entities:\n  a: {process: {command: [x], hots: lab}}", 2, "did you mean 'host'" },
    };
    assert_faults(faults, LOKA_COUNT(faults));
}

Test(faults, every_faulty_entity_is_reported_and_a_faulty_kind_only_once)
{
    const char *folder = folder_with("kinds: {k: {components: {zzz: }}}\nentities:\n  a: {kind: "
                                     "k}\n  b: {in: x}\n  c: {in: y}\n");
    const char *faults = read_faults(folder);
    TEST_CONTAINS(faults, "world.yaml:1: ");
    cr_assert(strstr(faults, "world.yaml:3: ") == NULL, "%s", faults);
    TEST_CONTAINS(faults, "world.yaml:4: ");
    TEST_CONTAINS(faults, "world.yaml:5: ");
}

#include "worlds.h"

static const char *door_with(const char *code, const char *fields)
{
    return test_format(
        "#include <loka/component.h>\n"
        "typedef struct { bool open; } door_t;\n"
        "%s\n"
        "const loka_component_t door_component = { .name = \"door\", .size = sizeof(door_t),\n"
        "    .attributes = { { LOKA_FIELD(door_t, open) } }, %s };\n",
        code, fields);
}

static const char *world_with(const char *name, const char *text)
{
    const char *folder = folder_with("entities: {a: {components: {door: {open: on}}}}");
    test_write(test_format("%s/components/%s", folder, name), text);
    return folder;
}

Test(compiling, the_file_is_checked_against_the_worlds_own_component)
{
    const char *folder = world_with("door.c", door_with("", ""));
    assert_json(loka_value_get(description_of(read_sound(folder, NULL), "a"), "components"),
                "{\"door\":{\"open\":true}}");
    test_write(test_format("%s/world.yaml", folder),
               "entities: {a: {components: {door: {opne: true}}}}");
    TEST_CONTAINS(read_faults(folder), "did you mean 'open'?");
}

Test(compiling, a_folder_is_one_component_whose_headers_count_as_its_source)
{
    const char *folder =
        world_with("door/door.c", door_with("extern const char summary[];", ".summary = summary"));
    const char *cache = test_folder();
    test_write(test_format("%s/components/door/text.c", folder),
               "#include \"text.h\"\nconst char summary[] = TEXT;\n");
    for (int version = 1; version <= 2; version++) {
        test_write(test_format("%s/components/door/text.h", folder),
                   test_format("#define TEXT \"v%d\"\n", version));
        const loka_component_t *door =
            loka_module_component(read_sound(folder, cache)->codes.items[0].module);
        cr_assert_str_eq(door->summary, test_format("v%d", version));
    }
}

Test(compiling, a_cached_component_needs_no_compiler)
{
    const char *folder = world_with("door.c", door_with("", "")), *cache = test_folder();
    const char *hash = read_sound(folder, cache)->codes.items[0].hash;
    const char *path = test_format("%s", getenv("PATH"));
    setenv("PATH", cache, 1);
    cr_assert_str_eq(read_sound(folder, cache)->codes.items[0].hash, hash);
    TEST_CONTAINS(read_faults(folder), "cannot run cc");
    setenv("PATH", path, 1);
}

Test(compiling, a_path_is_never_read_by_a_shell)
{
    const char *folder = test_format("%s/-it's $(a) \"café\"; b", test_folder());
    test_write(test_format("%s/world.yaml", folder), "{}");
    test_write(test_format("%s/components/door.c", folder), door_with("", ""));
    cr_assert(eq(sz, read_sound(folder, NULL)->codes.count, 1));
}

Test(compiling, an_undeclared_function_is_an_error_at_its_line)
{
    TEST_CONTAINS(
        read_faults(world_with("door.c", door_with("int f(void) { return loka_nothing(); }", ""))),
        "components/door.c:3:");
}

Test(compiling, a_list_that_is_too_long_is_an_error)
{
    const char *fields = ".methods = { { \"m\", m, { {\"a\"}, {\"b\"}, {\"c\"}, {\"d\"}, {\"e\"}, "
                         "{\"f\"}, {\"g\"}, {\"h\"}, {\"i\"} } } }";
    TEST_CONTAINS(read_faults(world_with(
                      "door.c", door_with("static loka_status_t m(loka_turn_t *turn) { return 0; }",
                                          fields))),
                  "excess elements");
}

Test(compiling, a_component_must_have_its_files_name)
{
    TEST_CONTAINS(read_faults(world_with("gate.c", door_with("", ""))), "gate_component");
}

Test(compiling, lua_is_checked_with_its_file_and_line)
{
    read_sound(world_with("door.lua", "return { attributes = { open = false } }"), NULL);
    TEST_CONTAINS(read_faults(world_with("door.lua", "return {\n  methods = {,} }")),
                  "/components/door.lua:2: unexpected symbol");
}

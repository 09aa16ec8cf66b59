#include "host/loader.h"
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>

static loka_slice_t compile(const char *source, const char *flag)
{
    const char *path = test_format("%s/code.so", test_folder());
    test_result_t result =
        test_run(TEST_WORDS("cc", "-shared", "-fPIC", flag, "-I", test_source("include"),
                            "-include", "loka/component.h", "-x", "c", "-", "-o", path),
                 source);
    cr_assert(eq(int, result.status, 0), "%s", result.err);

    static char bytes[1 << 20];
    FILE *file = fopen(path, "rb");
    cr_assert(file != NULL);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return (loka_slice_t){ bytes, size };
}

static loka_module_t *load_version(const char *version, const char *flag)
{
    const char *source = test_format(
        "const loka_component_t trap_door_component = { \"trap-door\", \"%s\" };", version);
    loka_module_t *module;
    loka_error_t error;
    cr_assert(
        eq(int, loka_module_load("trap-door", compile(source, flag), &module, &error), LOKA_OK),
        "%s", error.message);
    return module;
}

static void expect_refusal(loka_slice_t code, const char *cause)
{
    loka_module_t *module;
    loka_error_t error;
    cr_assert(ne(int, loka_module_load("door", code, &module, &error), LOKA_OK));
    cr_assert(module == NULL);
    TEST_CONTAINS(error.message, cause);
}

Test(loader, two_versions_of_one_component_coexist)
{
    loka_module_t *first = load_version("first", "-O0"), *second = load_version("second", "-O0");
    TEST_CONTAINS(loka_module_component(first)->summary, "first");
    TEST_CONTAINS(loka_module_component(second)->summary, "second");
    loka_module_unload(&first);
    loka_module_unload(&second);
    cr_assert(first == NULL);
}

Test(loader, code_that_stays_resident_is_not_taken_for_the_next_version)
{
    loka_module_t *module = load_version("first", "-Wl,-z,nodelete");
    loka_module_unload(&module);
    module = load_version("second", "-O0");
    TEST_CONTAINS(loka_module_component(module)->summary, "second");
    loka_module_unload(&module);
}

Test(loader, loaded_code_finds_the_public_api)
{
    const char *source = "const loka_component_t door_component = "
                         "{ \"door\", .attached = loka_destroy };";
    loka_module_t *module;
    cr_assert(eq(int, loka_module_load("door", compile(source, "-O0"), &module, NULL), LOKA_OK));
    cr_assert(loka_module_component(module)->attached == loka_destroy);
    loka_module_unload(&module);
}

Test(loader, a_missing_symbol_is_named)
{
    expect_refusal(compile("int unrelated;", "-O0"), "const loka_component_t door_component");
}

Test(loader, a_descriptor_with_another_name_is_refused)
{
    expect_refusal(compile("const loka_component_t door_component = { \"gate\" };", "-O0"),
                   "has the name 'gate'");
}

Test(loader, a_symbol_of_another_type_is_refused)
{
    expect_refusal(compile("const int door_component = 1;", "-O0"), "is not a loka_component_t");
}

Test(loader, a_call_to_a_function_that_does_not_exist_is_named)
{
    expect_refusal(compile("void loka_levitate(void); void f(void) { loka_levitate(); }", "-O0"),
                   "loka_levitate");
}

Test(loader, bytes_that_are_no_shared_object_are_refused)
{
    expect_refusal(loka_slice_of("\177ELF, but not code"), "cannot load component 'door'");
}

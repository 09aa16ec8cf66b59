add_subdirectory(rig)

file(GLOB sources CONFIGURE_DEPENDS *.c)
loka_test(survival USES test_rig)
target_sources(test-survival PRIVATE ${sources})
# These tests mostly wait for leases to run out.
set_tests_properties(survival PROPERTIES ENVIRONMENT CRITERION_JOBS=6)

find_library(LOKA_FAKETIME faketimeMT NAMES libfaketimeMT.so.1 PATH_SUFFIXES faketime)
target_compile_definitions(test-survival PRIVATE LOKA_FAKETIME="${LOKA_FAKETIME}")

# `loka` compiles these as the tests run. Here they meet the project's warnings and linter.
file(GLOB components CONFIGURE_DEPENDS components/*.c)
add_library(survival-components OBJECT ${components})

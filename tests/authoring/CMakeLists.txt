file(GLOB sources CONFIGURE_DEPENDS *.c)
loka_test(authoring USES test_rig)
target_sources(test-authoring PRIVATE ${sources})
set_tests_properties(authoring PROPERTIES ENVIRONMENT CRITERION_JOBS=4)

file(GLOB sources CONFIGURE_DEPENDS *.c)
loka_test(cli USES test_support)
target_sources(test-cli PRIVATE ${sources})
add_dependencies(test-cli loka loka-naming loka-node loka-bridge)

file(GLOB sources CONFIGURE_DEPENDS *.c)
loka_test(bridge USES test_support client service mirror)
target_sources(test-bridge PRIVATE ${sources})
add_dependencies(test-bridge loka loka-naming loka-node loka-bridge)

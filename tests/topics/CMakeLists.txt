file(GLOB sources CONFIGURE_DEPENDS *.c)
loka_test(topics USES test_support client)
target_sources(test-topics PRIVATE ${sources} ../cli/user.c)
add_dependencies(test-topics loka loka-naming loka-node loka-bridge)

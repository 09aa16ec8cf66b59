# libloka-kit.so holds the whole public API, so that an author's test links nothing else.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(loka_kit SHARED ${sources})
set_target_properties(loka_kit PROPERTIES OUTPUT_NAME loka-kit)
target_link_libraries(loka_kit PRIVATE loka_components loka_mirror loka_world)
target_link_libraries(loka_kit PUBLIC m)
loka_hosts_components(loka_kit)

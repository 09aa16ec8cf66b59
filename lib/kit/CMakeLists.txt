# `loka test` links the kit's code statically.
loka_library(stage USES components mirror world)

# libloka-kit.so holds the whole public API, so that an author's test links nothing else.
add_library(loka_kit SHARED $<TARGET_OBJECTS:loka_stage>)
set_target_properties(loka_kit PROPERTIES OUTPUT_NAME loka-kit)
target_link_libraries(loka_kit PRIVATE loka_components loka_mirror loka_world)
target_link_libraries(loka_kit PUBLIC m)
loka_hosts_components(loka_kit)

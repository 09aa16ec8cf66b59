# libloka, for programs outside this tree. It exports only what include/loka declares.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(libloka SHARED ${sources} $<TARGET_OBJECTS:loka_client>)
target_link_libraries(libloka PRIVATE loka_client loka_components loka_world)
loka_hosts_components(libloka)
set_target_properties(libloka PROPERTIES OUTPUT_NAME loka VERSION ${PROJECT_VERSION} SOVERSION 0)

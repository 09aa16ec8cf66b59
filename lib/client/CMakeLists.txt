loka_library(client USES delivery bus)

# libloka, for programs outside this tree. It exports only what include/loka declares.
add_library(libloka SHARED $<TARGET_OBJECTS:loka_client> $<TARGET_OBJECTS:loka_value>
                           $<TARGET_OBJECTS:loka_base>)
target_link_libraries(libloka PRIVATE loka_delivery loka_bus)
set_target_properties(libloka PROPERTIES OUTPUT_NAME loka VERSION ${PROJECT_VERSION} SOVERSION 0)

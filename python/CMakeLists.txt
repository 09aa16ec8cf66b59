# The package as a node's processes import it: python/loka beside bin/, with libloka inside.
set(package ${PROJECT_BINARY_DIR}/python/loka)
file(GLOB sources CONFIGURE_DEPENDS loka/*.py loka/py.typed)
add_custom_command(OUTPUT ${package}/libloka.so
  COMMAND ${CMAKE_COMMAND} -E make_directory ${package}
  COMMAND ${CMAKE_COMMAND} -E copy ${sources} ${package}
  # A running script has the old file mapped, so it must not be written over.
  COMMAND ${CMAKE_COMMAND} -E rm -f ${package}/libloka.so
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:libloka> ${package}/libloka.so
  DEPENDS libloka ${sources})
add_custom_target(loka_python ALL DEPENDS ${package}/libloka.so)

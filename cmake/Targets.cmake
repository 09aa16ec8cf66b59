# Links `target` to Loka's libraries (USES base value) and to pkg-config's (PACKAGES libuv).
function(loka_link target)
  cmake_parse_arguments(arg "" "" "USES;PACKAGES" ${ARGN})
  list(TRANSFORM arg_USES PREPEND loka_)
  target_link_libraries(${target} PUBLIC ${arg_USES})
  foreach(package IN LISTS arg_PACKAGES)
    if(NOT TARGET PkgConfig::${package})
      pkg_check_modules(${package} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${package})
    endif()
    target_link_libraries(${target} PUBLIC PkgConfig::${package})
  endforeach()
endfunction()

# The C files of this folder, as the static library loka_<name>.
function(loka_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(loka_${name} STATIC ${sources})
  loka_link(loka_${name} ${ARGN})
endfunction()

# The C files of this folder and below, as a program.
function(loka_program name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_executable(${name} ${sources})
  loka_link(${name} ${ARGN})
endfunction()

# Lets components that `target` loads at run time find the whole public API in it.
function(loka_hosts_components target)
  set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
  foreach(library base value entity)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:loka_${library}>)
  endforeach()
endfunction()

# Puts a file's bytes into `target` as `const char symbol[]`, with a NUL after them, and
# `const size_t symbol_size`.
function(loka_embed target symbol file)
  cmake_path(ABSOLUTE_PATH file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.c.in ${source} @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})
  target_sources(${target} PRIVATE ${source})
endfunction()

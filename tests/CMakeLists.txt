file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)

# Criterion exits with 0 after a leak, and a service's report reaches only its log, which
# tests/support prints. So a report anywhere in a test's output fails it.
set(sanitizer_pattern "SUMMARY: [A-Za-z]+Sanitizer|[0-9]: runtime error: ")

# One Criterion program, test-<name>, from the C files in the folder <name> below this one.
function(loka_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_executable(test-${name} ${sources})
  set_target_properties(test-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_include_directories(test-${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  loka_link(test-${name} ${ARGN})
  loka_link(test-${name} PACKAGES criterion)
  add_test(NAME ${name} COMMAND test-${name})
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "${sanitizer_pattern}" TIMEOUT 300)
endfunction()

foreach(file IN LISTS folders)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

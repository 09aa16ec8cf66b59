# An interpreter cannot load a libloka that was built with the sanitizers.
if(NOT LOKA_SANITIZE)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  foreach(suite binding install)
    add_test(NAME python-${suite} COMMAND Python3::Interpreter -B -m unittest test_${suite}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(python-${suite} PROPERTIES TIMEOUT 600 ENVIRONMENT
                         "LOKA_BIN=${PROJECT_BINARY_DIR}/bin;PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  endforeach()
endif()

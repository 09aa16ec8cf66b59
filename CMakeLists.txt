cmake_minimum_required(VERSION 3.22)
project(loka VERSION 0.1.0 LANGUAGES C)

option(LOKA_SANITIZE "Build with ASan and UBSan" OFF)
option(LOKA_PROGRAMS "Build the services and the command, and not only the libraries" ON)
option(BUILD_TESTING "Build the tests" ON)
option(LOKA_BENCH "Build the benchmarks, which need the NATS C client" OFF)

include(cmake/Settings.cmake)
include(cmake/Targets.cmake)

# Every folder with a CMakeLists.txt is part of the build.
set(places proto lib/* components python)
if(LOKA_PROGRAMS)
  list(APPEND places web services/* cli bench)
endif()
list(TRANSFORM places APPEND /CMakeLists.txt)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${places})
foreach(file IN LISTS folders)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

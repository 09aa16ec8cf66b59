if(NOT LOKA_BENCH)
  return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(loka-bench ${sources})
loka_link(loka-bench USES client service PACKAGES hiredis libnats)
target_compile_definitions(loka-bench PRIVATE LOKA_BUILD_FOLDER="${PROJECT_BINARY_DIR}"
                                              LOKA_PEERS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/peers")
loka_embed(loka-bench bench_caller_lua scripts/caller.lua)
loka_embed(loka-bench bench_counter_lua scripts/counter.lua)

add_executable(nats-counters peers/nats_counters.c)
loka_link(nats-counters USES base PACKAGES libnats)

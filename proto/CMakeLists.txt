find_program(PROTOC_C protoc-c REQUIRED)
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} loka/v1/*.proto)
list(TRANSFORM protos REPLACE "\\.proto$" ".pb-c.c" OUTPUT_VARIABLE sources)
list(TRANSFORM protos REPLACE "\\.proto$" ".pb-c.h" OUTPUT_VARIABLE headers)

add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND ${PROTOC_C} --c_out=${CMAKE_CURRENT_BINARY_DIR} ${protos}
  DEPENDS ${protos}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_library(loka_proto STATIC protobuf.c ${sources} ${headers})
target_include_directories(loka_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(loka_proto PUBLIC .)
loka_link(loka_proto USES base PACKAGES libprotobuf-c)

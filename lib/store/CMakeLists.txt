loka_library(store USES base PACKAGES hiredis libuv)

# Redis takes a library as one text: the files of functions/, in the order of their names.
file(GLOB parts CONFIGURE_DEPENDS functions/*.lua)
set(library ${CMAKE_CURRENT_BINARY_DIR}/functions.lua)
add_custom_command(OUTPUT ${library} COMMAND ${CMAKE_COMMAND} -E cat ${parts} > ${library}
                   DEPENDS ${parts})
loka_embed(loka_store loka_redis_functions ${library})

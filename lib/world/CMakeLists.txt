loka_library(world USES value entity host rules client PACKAGES yaml-0.1 libsodium)
foreach(header component geometry rules status value)
  loka_embed(loka_world loka_${header}_h ${PROJECT_SOURCE_DIR}/include/loka/${header}.h)
endforeach()

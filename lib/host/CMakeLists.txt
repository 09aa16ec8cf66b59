find_package(Threads REQUIRED)
loka_library(host USES base entity lua PACKAGES libuv)
target_link_libraries(loka_host PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

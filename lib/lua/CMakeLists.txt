loka_library(lua USES base value entity)

# Linked statically, since a turn makes dozens of small calls into it.
pkg_check_modules(lua REQUIRED QUIET lua5.4)
target_include_directories(loka_lua SYSTEM PRIVATE ${lua_INCLUDE_DIRS})
target_link_libraries(loka_lua PRIVATE -l:liblua5.4.a m)

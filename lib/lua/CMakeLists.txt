loka_library(lua USES base value entity)

# Programs link Lua statically, since a turn makes dozens of small calls into it. Debian's archive
# cannot go into a shared library.
pkg_check_modules(lua REQUIRED QUIET lua5.4)
target_include_directories(loka_lua SYSTEM PRIVATE ${lua_INCLUDE_DIRS})
set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
target_link_libraries(loka_lua INTERFACE "$<IF:${is_program},-l:liblua5.4.a,-llua5.4>" m)

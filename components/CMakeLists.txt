loka_library(components USES entity)
target_include_directories(loka_components PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

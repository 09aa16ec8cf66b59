loka_library(mirror USES value subject proto)
target_link_libraries(loka_mirror PUBLIC m)

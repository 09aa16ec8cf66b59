loka_library(base PACKAGES libxxhash)
target_link_libraries(loka_base PUBLIC m unistring)

loka_library(subject)
target_link_libraries(loka_subject PUBLIC m)

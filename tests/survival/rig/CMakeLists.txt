loka_library(test_rig USES test_support client service)
target_include_directories(loka_test_rig PUBLIC ${PROJECT_SOURCE_DIR}/tests ..)
add_dependencies(loka_test_rig loka loka-naming loka-node loka-bridge)

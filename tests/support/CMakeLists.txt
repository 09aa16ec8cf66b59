loka_library(test_support USES value PACKAGES criterion)
target_compile_definitions(loka_test_support PRIVATE LOKA_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
                                                     LOKA_PROGRAM_FOLDER="${PROJECT_BINARY_DIR}/bin"
                                                     LOKA_SANITIZER_PATTERN="${sanitizer_pattern}")
target_include_directories(loka_test_support PRIVATE ${PROJECT_SOURCE_DIR}/tests)

loka_test(lua USES kit lua)
target_sources(test-lua PRIVATE ${PROJECT_SOURCE_DIR}/tests/components/trial.c)

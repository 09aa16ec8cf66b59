loka_test(rules USES kit test_support)
target_sources(test-rules PRIVATE ${PROJECT_SOURCE_DIR}/tests/components/trial.c)

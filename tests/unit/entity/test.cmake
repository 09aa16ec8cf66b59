loka_test(entity USES kit)
target_sources(test-entity PRIVATE ../components/trial.c ../components/clerk.c)

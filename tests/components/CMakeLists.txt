loka_test(stock USES kit)
target_sources(test-stock PRIVATE trial.c)

loka_test(nodes USES client test_support)

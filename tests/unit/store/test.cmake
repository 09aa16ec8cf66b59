loka_test(store USES store test_support)

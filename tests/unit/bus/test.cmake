loka_test(bus USES bus service test_support)

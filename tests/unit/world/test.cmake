loka_test(world USES world components test_support)
loka_hosts_components(test-world)

loka_test(host USES host test_support)
loka_hosts_components(test-host)

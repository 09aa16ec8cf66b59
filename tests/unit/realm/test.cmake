loka_test(realm USES entity)

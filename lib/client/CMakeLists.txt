loka_library(client USES delivery bus)

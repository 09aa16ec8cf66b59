loka_library(delivery USES value proto)

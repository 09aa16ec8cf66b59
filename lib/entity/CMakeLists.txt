loka_library(entity USES value)

loka_library(rules USES base)

loka_library(lua USES base value entity PACKAGES lua5.4)

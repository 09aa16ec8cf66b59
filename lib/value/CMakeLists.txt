loka_library(value USES base PACKAGES jansson libsodium)

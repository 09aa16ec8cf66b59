loka_library(bus USES value PACKAGES libzmq libuv libsodium)

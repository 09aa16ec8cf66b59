loka_library(service USES bus PACKAGES libczmq)
# Only `loka` makes keys, and CZMQ brings a dozen libraries that the services need not load.
target_link_options(loka_service INTERFACE -Wl,--as-needed)

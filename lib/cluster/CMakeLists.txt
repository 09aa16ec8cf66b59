loka_library(cluster USES delivery entity mirror)

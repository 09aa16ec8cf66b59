#ifndef LOKA_TESTS_SUPPORT_INTERNAL_H
#define LOKA_TESTS_SUPPORT_INTERNAL_H

#include "support/support.h"

/* A new folder called PREFIX-N inside the test's own. */
const char *test_named_folder(const char *prefix);

#endif

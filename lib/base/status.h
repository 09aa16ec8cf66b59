/* Errors, inside Loka. */
#ifndef LOKA_BASE_STATUS_H
#define LOKA_BASE_STATUS_H

#include <loka/status.h>

#include <stdarg.h>

/* Returns from the enclosing function unless `expression` is LOKA_OK. */
#define LOKA_TRY(expression)                                                                       \
    do {                                                                                           \
        loka_status_t tried_ = (expression);                                                       \
        if (tried_ != LOKA_OK)                                                                     \
            return tried_;                                                                         \
    } while (0)

loka_status_t loka_error_vset(loka_error_t *error, loka_status_t status, const char *format,
                              va_list arguments);

#endif

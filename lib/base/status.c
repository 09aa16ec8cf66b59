#include "base/status.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <unistr.h>

const char *loka_status_name(loka_status_t status)
{
    static const char *const names[] = {
        "ok",           "refused",     "no_entity", "no_method", "not_found",
        "bad_argument", "name_in_use", "forbidden", "busy",      "too_large",
        "unavailable",  "suspended",   "failed",    "unknown",
    };
    return (size_t)status < LOKA_COUNT(names) ? names[status] : "failed";
}

const char *loka_role_name(loka_role_t role)
{
    static const char *const names[] = { "builder", "visitor", "holder",
                                         "builder", "admin",   "private" };
    return (size_t)role < LOKA_COUNT(names) ? names[role] : "private";
}

loka_status_t loka_error_vset(loka_error_t *error, loka_status_t status, const char *format,
                              va_list arguments)
{
    if (!error)
        return status;
    char message[sizeof error->message];
    vsnprintf(message, sizeof message, format, arguments);

    /* A message travels as text, whatever it quotes and wherever it was cut. */
    size_t size = strlen(message);
    const uint8_t *bytes = (const uint8_t *)message;
    for (const uint8_t *bad; (bad = u8_check(bytes, size));)
        message[bad - bytes] = '?';

    memcpy(error->message, message, size + 1);
    return error->status = status;
}

loka_status_t loka_error_set(loka_error_t *error, loka_status_t status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    loka_error_vset(error, status, format, arguments);
    va_end(arguments);
    return status;
}

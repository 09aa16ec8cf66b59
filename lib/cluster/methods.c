#include "cluster/methods.h"

#include "value/pack.h"

loka_status_t loka_request_admit(const loka_request_t *request, const char *service,
                                 loka_role_t needed, loka_arena_t *arena, loka_value_t *arguments,
                                 loka_error_t *error)
{
    const char *method = request->method.text;
    if (!needed)
        return loka_error_set(error, LOKA_NO_METHOD, "%s has no method '%s'", service, method);
    if (request->role < needed)
        return loka_error_set(error, LOKA_FORBIDDEN, "%s's '%s' needs the %s role", service, method,
                              loka_role_name(needed));
    if (request->arguments.size > LOKA_SERVICE_ARGUMENTS_MAX)
        return loka_error_set(error, LOKA_TOO_LARGE, "a call to %s can take %d MB at most", service,
                              LOKA_SERVICE_ARGUMENTS_MAX >> 20);
    loka_arena_reset(arena);
    return loka_unpack(arena, request->arguments, arguments, error);
}

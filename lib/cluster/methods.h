/* What the node's and naming's own methods have in common. */
#ifndef LOKA_CLUSTER_METHODS_H
#define LOKA_CLUSTER_METHODS_H

#include "base/arena.h"
#include "value/message.h"

/* Checks the caller's role and the arguments, and unpacks those into `arena`, which it resets.
 * `needed` is 0 for a method that `service` does not have. */
loka_status_t loka_request_admit(const loka_request_t *request, const char *service,
                                 loka_role_t needed, loka_arena_t *arena, loka_value_t *arguments,
                                 loka_error_t *error);

#endif

/* Tokens on the cluster's `token` shelf. */
#ifndef LOKA_CLI_TOKENS_H
#define LOKA_CLI_TOKENS_H

#include "service/secrets.h"
#include "world/remote.h"

typedef struct {
    const char *role;
    const char *name, *environment; /* Each may be NULL. */
    double expires_s;               /* Since 1970; 0 for never. */
} grant_t;

loka_status_t token_issue(const loka_remote_t *remote, const grant_t *grant,
                          char token[LOKA_TOKEN_SIZE]);
/* Void when the cluster does not know it. */
loka_status_t token_look_up(const loka_remote_t *remote, const char *token, loka_value_t *grant);
const char *token_link(loka_arena_t *arena, const char *url, const char *token);

#endif

#include "tokens.h"

#include <time.h>

loka_status_t token_issue(const loka_remote_t *remote, const grant_t *grant,
                          char token[LOKA_TOKEN_SIZE])
{
    char key[LOKA_KEY_TEXT_SIZE];
    loka_token_generate(token);
    loka_token_key(token, key);
    loka_value_t entry =
        LOKA_MAP_OF({ "role", loka_text(grant->role) }, { "name", loka_text(grant->name) },
                    { "environment", loka_text(grant->environment) },
                    { "expires", grant->expires_s ? loka_float(grant->expires_s) : loka_void() },
                    { "created", loka_int(time(NULL)) });
    loka_definitions_t definitions = { 0 };
    LOKA_PUSH(definitions, (loka_definition_t){ "token", key, entry });
    return loka_remote_define(remote, &definitions);
}

loka_status_t token_look_up(const loka_remote_t *remote, const char *token, loka_value_t *grant)
{
    char key[LOKA_KEY_TEXT_SIZE];
    loka_token_key(token, key);
    return loka_remote_ask(remote, "/naming", "fetch",
                           LOKA_LIST_OF(loka_text("token"), loka_text(key)), grant);
}

const char *token_link(loka_arena_t *arena, const char *url, const char *token)
{
    return url ? loka_arena_format(arena, "%s#token=%s", url, token) : NULL;
}

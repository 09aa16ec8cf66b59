#include "catalogue.h"

#include "base/log.h"
#include "base/map.h"
#include "base/memory.h"

#include <math.h>
#include <stdio.h>

static const double timeout_s = 3;
static const double pause_s = 0.05; /* Strangers can ask for readings, so these are spaced. */

typedef struct {
    grant_t grant;
    char key[];
} token_t;

struct catalogue {
    loka_courier_t *courier;
    loka_names_t tokens;
    int64_t version; /* Of the token shelf. */
    char entry[LOKA_NAME_MAX + 1];
    uint64_t wanted, started, ended;
    bool is_reading;
    double may_read_at_s;
};

catalogue_t *catalogue_new(loka_courier_t *courier)
{
    catalogue_t *catalogue = LOKA_NEW(catalogue_t);
    catalogue->courier = courier;
    catalogue_refresh(catalogue);
    return catalogue;
}

void catalogue_destroy(catalogue_t **catalogue)
{
    if (!*catalogue)
        return;
    token_t *token;
    LOKA_NAMES_EACH (token, &(*catalogue)->tokens)
        free(token);
    loka_names_free(&(*catalogue)->tokens);
    free(*catalogue);
    *catalogue = NULL;
}

/* Void and "" leave `out` empty. False for anything else that is not a name. */
static bool read_name(loka_value_t value, char out[LOKA_NAME_MAX + 1])
{
    const char *name = value.type == LOKA_VOID ? "" : loka_value_text(value, NULL);
    bool is_sound = name && (!name[0] || loka_name_check(name, NULL) == LOKA_OK);
    snprintf(out, LOKA_NAME_MAX + 1, "%s", is_sound ? name : "");
    return is_sound;
}

/* A limit that cannot be read must not become no limit. */
static bool read_grant(loka_value_t record, grant_t *grant)
{
    static const loka_role_t roles[] = { LOKA_VISITOR, LOKA_BUILDER, LOKA_ADMIN };
    const char *role = loka_value_text(loka_value_get(record, "role"), "");
    for (size_t i = 0; i < LOKA_COUNT(roles); i++)
        if (strcmp(role, loka_role_name(roles[i])) == 0)
            grant->role = roles[i];

    const char *label = loka_value_text(loka_value_get(record, "name"), "");
    snprintf(grant->label, sizeof grant->label, "%s", strlen(label) <= LOKA_NAME_MAX ? label : "");
    loka_value_t expires = loka_value_get(record, "expires");
    grant->expires_s = expires.type == LOKA_VOID ? INFINITY : loka_value_number(expires, NAN);
    return grant->role && !isnan(grant->expires_s) &&
           read_name(loka_value_get(record, "environment"), grant->environment);
}

static void take_token(catalogue_t *catalogue, const char *key, loka_value_t record)
{
    free(loka_names_remove(&catalogue->tokens, key));
    grant_t grant = { 0 };
    if (record.type == LOKA_VOID)
        return;
    if (!read_grant(record, &grant)) {
        loka_log_line(LOKA_LOG_WARNING, "a token's record is malformed, so it admits nobody");
        return;
    }
    size_t size = strlen(key) + 1;
    token_t *token = loka_heap_zeroed(sizeof *token + size);
    token->grant = grant;
    memcpy(token->key, key, size);
    loka_names_put(&catalogue->tokens, token->key, token);
}

static void on_entry(void *context, loka_value_t result, const loka_error_t *error)
{
    catalogue_t *catalogue = context;
    catalogue->is_reading = false;
    if (error)
        return;
    read_name(result, catalogue->entry);
    catalogue->ended = catalogue->started;
}

static void read_tokens(catalogue_t *catalogue);

static void on_tokens(void *context, loka_value_t result, const loka_error_t *error)
{
    catalogue_t *catalogue = context;
    if (error) {
        loka_log_line(LOKA_LOG_DEBUG, "cannot read the tokens: %s", error->message);
        catalogue->is_reading = false;
        return;
    }
    loka_value_t entries = loka_value_get(result, "entries");
    for (size_t i = 0; i < entries.count; i++) {
        loka_value_t entry = loka_value_at(entries, i);
        take_token(catalogue, loka_value_text(loka_value_at(entry, 0), ""),
                   loka_value_at(entry, 1));
    }
    catalogue->version = loka_value_int(loka_value_get(result, "version"), 0);

    if (loka_value_is_true(loka_value_get(result, "more")))
        read_tokens(catalogue);
    else
        loka_courier_ask(catalogue->courier, "/naming", "fetch",
                         LOKA_LIST_OF(loka_text("world"), loka_text("entry")), timeout_s, on_entry,
                         catalogue);
}

static void read_tokens(catalogue_t *catalogue)
{
    loka_courier_ask(catalogue->courier, "/naming", "read",
                     LOKA_LIST_OF(loka_text("token"), loka_int(catalogue->version)), timeout_s,
                     on_tokens, catalogue);
}

uint64_t catalogue_refresh(catalogue_t *catalogue)
{
    return catalogue->wanted = catalogue->started + 1;
}

uint64_t catalogue_reading(const catalogue_t *catalogue)
{
    return catalogue->ended;
}

double catalogue_run(catalogue_t *catalogue, double now_s)
{
    if (catalogue->is_reading || catalogue->ended >= catalogue->wanted)
        return INFINITY;
    if (now_s < catalogue->may_read_at_s)
        return catalogue->may_read_at_s;
    catalogue->may_read_at_s = now_s + pause_s;
    catalogue->is_reading = true;
    catalogue->started++;
    read_tokens(catalogue);
    return INFINITY;
}

const grant_t *catalogue_grant(const catalogue_t *catalogue, const char *key)
{
    const token_t *token = loka_names_get(&catalogue->tokens, key);
    return token ? &token->grant : NULL;
}

const char *catalogue_entry(const catalogue_t *catalogue)
{
    return catalogue->entry;
}

/* The methods of `/bridge`. */
#include "session_state.h"

#include "base/status.h"
#include "service/secrets.h"
#include "value/pack.h"

#include <stdio.h>

enum { WATCHES_MAX = 100, TOKEN_MAX = 256 };

static loka_status_t show_token(session_t *session, loka_value_t token, loka_error_t *error)
{
    if (session->key[0])
        return LOKA_OK;
    if (token.type != LOKA_TEXT || !token.count || token.count > TOKEN_MAX)
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "hello takes a token, as text; `loka token visitor` makes one");
    loka_token_key(token.text, session->key);
    return LOKA_OK;
}

static loka_status_t embody(session_t *session, const char *label, const char *environment,
                            loka_error_t *error)
{
    if (!session->avatar)
        session->avatar =
            avatar_new(&(avatar_options_t){ session->all->options.courier, session->name, label,
                                            environment, &session->all->avatars });
    if (!avatar_outcome(session->avatar, error))
        return SESSION_WAIT;
    if (error->status == LOKA_OK)
        return LOKA_OK;
    avatar_release(&session->avatar);
    return loka_error_set(error, error->status, "cannot make your avatar in %s: %s", environment,
                          error->message);
}

static loka_status_t hello(session_t *session, uint64_t id, loka_value_t arguments,
                           loka_error_t *error)
{
    if (session->has_greeted)
        return loka_error_set(error, LOKA_REFUSED, "this connection has said hello already");
    LOKA_TRY(show_token(session, loka_value_at(arguments, 0), error));
    LOKA_TRY(session_admit(session, error));

    const grant_t *grant = &session->grant;
    const char *environment = grant->environment[0]
                                  ? grant->environment
                                  : catalogue_entry(session->all->options.catalogue);
    char guest[32];
    snprintf(guest, sizeof guest, "Guest %zu", (size_t)session->id);
    const char *label = grant->label[0] ? grant->label : guest;
    if (environment[0] && loka_value_is_true(loka_value_get(loka_value_at(arguments, 1), "avatar")))
        LOKA_TRY(embody(session, label, environment, error));

    session->has_greeted = true;
    session_reply(session, id, LOKA_OK,
                  LOKA_MAP_OF({ "name", loka_text(session->name) }, { "label", loka_text(label) },
                              { "role", loka_text(loka_role_name(grant->role)) },
                              { "environment", loka_text(environment) }));
    return LOKA_OK;
}

static loka_status_t read_environment(loka_value_t arguments, const char **environment,
                                      loka_error_t *error)
{
    *environment = loka_value_text(loka_value_at(arguments, 0), "");
    if (arguments.count != 1 || loka_value_at(arguments, 0).type != LOKA_TEXT)
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "give one environment's name, as text");
    return **environment ? loka_name_check(*environment, error) : LOKA_OK;
}

static void stop_watching(session_t *session, const char *environment)
{
    LOKA_EACH (watch, session->watches) {
        if (strcmp(watch_environment(*watch), environment) == 0) {
            watch_destroy(watch);
            *watch = session->watches.items[--session->watches.count];
            return;
        }
    }
}

static loka_status_t watch(session_t *session, uint64_t id, loka_value_t arguments,
                           loka_error_t *error)
{
    const char *environment;
    LOKA_TRY(read_environment(arguments, &environment, error));
    if (!environment[0] && session->grant.role < LOKA_BUILDER)
        return loka_error_set(error, LOKA_FORBIDDEN, "visitors may watch environments only");
    scope_verdict_t verdict =
        session->scope ? scope_judge_environment(session->scope, environment) : SCOPE_INSIDE;
    if (verdict == SCOPE_NOT_READY)
        return SESSION_WAIT;
    if (verdict == SCOPE_OUTSIDE)
        return loka_error_set(error, LOKA_FORBIDDEN, "this token is for %s and its neighbours",
                              session->grant.environment);

    stop_watching(session, environment);
    if (session->watches.count == WATCHES_MAX)
        return loka_error_set(error, LOKA_TOO_LARGE, "a client may watch %d environments at once",
                              WATCHES_MAX);
    LOKA_PUSH(session->watches,
              watch_new(session->all->options.feeds, environment, session->connection));
    session_reply(session, id, LOKA_OK, loka_void());
    return LOKA_OK;
}

static loka_status_t unwatch(session_t *session, uint64_t id, loka_value_t arguments,
                             loka_error_t *error)
{
    const char *environment;
    LOKA_TRY(read_environment(arguments, &environment, error));
    stop_watching(session, environment);
    session_reply(session, id, LOKA_OK, loka_void());
    return LOKA_OK;
}

static loka_status_t check_filter(const session_t *session, const loka_filter_t *filter,
                                  loka_error_t *error)
{
    const char *home = session->grant.environment;
    bool names_environment = filter->prefix[0] != '/' && strchr(filter->prefix, '/');
    if (*home && !(names_environment && loka_filter_reaches(filter, home)))
        return loka_error_set(error, LOKA_FORBIDDEN,
                              "this token is for %s, so a prefix must start with '%s/'", home,
                              home);
    if (session->grant.role < LOKA_BUILDER && !names_environment)
        return loka_error_set(error, LOKA_FORBIDDEN,
                              "a visitor's prefix must start with an environment's name and '/'");
    return LOKA_OK;
}

static loka_status_t start_listening(session_t *session, uint64_t id, loka_value_t arguments,
                                     loka_error_t *error)
{
    loka_value_t number = loka_value_at(arguments, 0), prefix = loka_value_at(arguments, 1);
    loka_filter_t filter;
    if (number.type != LOKA_INT || prefix.type != LOKA_TEXT ||
        !loka_filter_make(&filter, loka_value_slice(prefix),
                          loka_value_is_true(loka_value_at(arguments, 2))))
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "listen takes a number, and a start of ENVIRONMENT/SOURCE/EVENT/");
    LOKA_TRY(check_filter(session, &filter, error));
    if (!session->audience)
        session->audience = audience_new(session->all->options.topics, session->connection);
    listening_t listening = audience_listen(session->audience, number.integer, &filter);
    if (listening == LISTENING_SOON)
        return SESSION_WAIT;
    if (listening == LISTENING_FULL)
        return loka_error_set(error, LOKA_TOO_LARGE, "a client may listen to %d prefixes at once",
                              LISTENS_MAX);
    session_reply(session, id, LOKA_OK, loka_bool(listening == LISTENING_NOW));
    return LOKA_OK;
}

static loka_status_t stop_listening(session_t *session, uint64_t id, loka_value_t arguments)
{
    if (session->audience)
        audience_unlisten(session->audience, loka_value_int(loka_value_at(arguments, 0), 0));
    session_reply(session, id, LOKA_OK, loka_void());
    return LOKA_OK;
}

loka_status_t session_run_method(session_t *session, const loka_message_t *call,
                                 loka_error_t *error)
{
    const char *method = call->request.method.text;
    loka_value_t arguments;
    loka_arena_reset(&session->all->arena);
    LOKA_TRY(loka_unpack(&session->all->arena, call->request.arguments, &arguments, error));
    if (strcmp(method, "hello") == 0)
        return hello(session, call->ticket, arguments, error);

    LOKA_TRY(session_admit(session, error));
    if (strcmp(method, "watch") == 0)
        return watch(session, call->ticket, arguments, error);
    if (strcmp(method, "unwatch") == 0)
        return unwatch(session, call->ticket, arguments, error);
    if (strcmp(method, "listen") == 0)
        return start_listening(session, call->ticket, arguments, error);
    if (strcmp(method, "unlisten") == 0)
        return stop_listening(session, call->ticket, arguments);
    if (strcmp(method, "time") != 0)
        return loka_error_set(
            error, LOKA_NO_METHOD,
            "/bridge has no method '%s'; it has hello, watch, unwatch, listen, unlisten and time",
            method);
    session_reply(session, call->ticket, LOKA_OK, loka_float(session->all->options.now->wall_s));
    return LOKA_OK;
}

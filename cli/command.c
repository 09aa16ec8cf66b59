#include "command.h"

#include "base/text.h"
#include "local/data.h"
#include "value/check.h"

#include <errno.h>
#include <jansson.h>
#include <poll.h>

static const double default_timeout_s = 10, patient_timeout_s = 120, longest_timeout_s = 86400;

loka_status_t run_misused(run_t *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    loka_error_vset(&run->error, LOKA_BAD_ARGUMENT, format, arguments);
    va_end(arguments);
    run->is_wrong_usage = true;
    return LOKA_BAD_ARGUMENT;
}

loka_status_t run_fail(run_t *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    loka_error_vset(&run->error, LOKA_FAILED, format, arguments);
    va_end(arguments);
    return LOKA_FAILED;
}

loka_status_t run_fail_quietly(run_t *run)
{
    run->error = (loka_error_t){ LOKA_FAILED };
    return LOKA_FAILED;
}

/* ---- Arguments ---- */

static const option_t *search(const option_t *options, loka_suggestion_t *suggestion)
{
    for (size_t i = 0; i < OPTIONS_MAX && options[i].name; i++) {
        if (!strcmp(options[i].name, suggestion->wanted))
            return &options[i];
        loka_suggestion_offer(suggestion, options[i].name);
    }
    return NULL;
}

/* Moves `*at` past the option's value, when that is an argument of its own. */
static loka_status_t parse_option(run_t *run, char ***at)
{
    const char *start = **at + 2, *equals = strchr(start, '=');
    loka_suggestion_t suggestion = { loka_arena_copy(&run->arena, start, strcspn(start, "=")) };
    const option_t *option = search(run->command->options, &suggestion);
    if (!option && run->command->reach == REACH_CLUSTER)
        option = search(cluster_options, &suggestion);
    if (!option && suggestion.best)
        return run_misused(run, "there is no option --%s; did you mean --%s?", suggestion.wanted,
                           suggestion.best);
    if (!option)
        return run_misused(run, "`loka %s` has no option --%s", run->command->name,
                           suggestion.wanted);
    if (!option->placeholder && equals)
        return run_misused(run, "--%s takes no value", option->name);
    if (option->placeholder && !equals && !(*at)[1])
        return run_misused(run, "--%s needs a value: %s", option->name, option->placeholder);
    const char *value = !option->placeholder ? "" : equals ? equals + 1 : *++*at;
    LOKA_PUSH(run->options, (loka_entry_t){ option->name, loka_text(value) });
    return LOKA_OK;
}

static loka_status_t parse_timeout(run_t *run)
{
    const char *text = run_option(run, "timeout");
    char *end = NULL;
    run->timeout_s = text ? strtod(text, &end) : default_timeout_s;
    if ((end && *end) || !(run->timeout_s > 0 && run->timeout_s <= longest_timeout_s))
        return run_misused(run, "--timeout takes seconds, above 0 and up to %g, not '%s'",
                           longest_timeout_s, text);
    return LOKA_OK;
}

/* No option has one dash, so -5 and -x are words. */
loka_status_t run_parse(run_t *run, char **arguments)
{
    bool options_ended = false;
    for (char **at = arguments; *at; at++) {
        if (options_ended || strncmp(*at, "--", 2) != 0)
            LOKA_PUSH(run->words, *at);
        else if (!(*at)[2])
            options_ended = true;
        else
            LOKA_TRY(parse_option(run, &at));
    }
    if (run->words.count < run->command->least)
        return run_misused(run, "too few arguments");
    if (run->words.count > run->command->most)
        return run_misused(run, "'%s' is one argument too many", run_word(run, run->command->most));
    return parse_timeout(run);
}

void run_free(run_t *run)
{
    if (run->remote.client)
        loka_client_destroy(&run->remote.client);
    free((void *)run->words.items);
    free(run->options.items);
    loka_arena_free(&run->arena);
}

const char *run_word(const run_t *run, size_t index)
{
    return index < run->words.count ? run->words.items[index] : NULL;
}

const char *run_option(const run_t *run, const char *name)
{
    const char *last = NULL;
    LOKA_EACH (option, run->options)
        if (!strcmp(option->key, name))
            last = option->value.text;
    return last;
}

loka_status_t run_number(run_t *run, const char *what, const char *text, long least, long most,
                         long *out)
{
    if (!text)
        return LOKA_OK;
    char *end;
    errno = 0;
    *out = strtol(text, &end, 10);
    if (errno || end == text || *end || *out < least || *out > most)
        return run_misused(run, "%s must be a whole number from %ld to %ld, not '%s'", what, least,
                           most, text);
    return LOKA_OK;
}

/* Whether it is JSON by its grammar, though perhaps with content that no value can hold. */
static bool is_meant_as_json(const char *text)
{
    json_error_t fault;
    json_t *json = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault);
    json_decref(json);
    if (json || json_error_code(&fault) == json_error_stack_overflow)
        return true;
    char *end;
    (void)strtod(text, &end);
    return json_error_code(&fault) == json_error_numeric_overflow && (!*end || strchr("[{", *text));
}

loka_status_t run_value(run_t *run, const char *text, loka_value_t *out)
{
    *out = loka_text(text);
    if (!loka_text_is_valid(loka_slice_of(text)))
        return run_fail(run, "the argument '%.60s' is not valid UTF-8", text);
    if (text[0] == '@' && text[1])
        return run_fail(
            run,
            "uploading a file (%.60s) is not supported by this version of Loka; to pass "
            "text that starts with @, write it as JSON: '\"%.60s\"'",
            text, text);
    loka_value_t parsed;
    if (loka_value_from_json(text, strlen(text), &parsed, &run->error) == LOKA_OK) {
        *out = loka_value_clone(&run->arena, parsed);
        loka_value_free(&parsed);
        return LOKA_OK;
    }
    if (!is_meant_as_json(text))
        return LOKA_OK;
    bool is_too_big =
        strstr(run->error.message, "overflow") || strstr(run->error.message, "too big");
    return run_fail(run, "cannot pass %.60s: %s", text,
                    is_too_big ? "a number must be finite, and a whole one must fit 64 bits"
                               : run->error.message);
}

/* ---- The cluster ---- */

static const char *chosen_cluster(const run_t *run)
{
    const char *path = run_option(run, "cluster");
    path = path ? path : getenv("LOKA_CLUSTER");
    return path && *path ? path : NULL;
}

bool run_is_local(const run_t *run)
{
    const char *chosen = chosen_cluster(run);
    return !chosen || data_has_cluster_file(chosen);
}

loka_status_t run_connect(run_t *run)
{
    if (run->remote.client)
        return LOKA_OK;
    const char *chosen = chosen_cluster(run);
    if (!chosen)
        LOKA_TRY(data_require_cluster(&run->arena, &run->error));
    loka_client_options_t options = { chosen ? chosen : data_path(&run->arena, "cluster.json"),
                                      .timeout_s = run->timeout_s };
    run->remote =
        (loka_remote_t){ loka_client_new(&options, &run->error), &run->arena, &run->error };
    return run->remote.client ? LOKA_OK : LOKA_FAILED;
}

loka_status_t run_ask(run_t *run, const char *name, const char *method, loka_value_t arguments,
                      loka_value_t *result)
{
    LOKA_TRY(run_connect(run));
    return loka_remote_ask(&run->remote, name, method, arguments, result);
}

void run_be_patient(run_t *run)
{
    if (!run_option(run, "timeout"))
        run->timeout_s = patient_timeout_s;
    if (run->remote.client)
        loka_client_set_timeout(run->remote.client, run->timeout_s);
}

/* ---- Small things ---- */

void print_json(loka_value_t value)
{
    char *json = loka_value_to_json(value);
    puts(json);
    free(json);
}

const char *text_of(loka_value_t map, const char *key)
{
    return loka_value_text(loka_value_get(map, key), "");
}

const char *plural(size_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

void pause_for(double seconds)
{
    poll(NULL, 0, (int)(seconds * 1000));
}

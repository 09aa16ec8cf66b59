/* The commands that act on one entity. */
#include "commands/commands.h"
#include "members.h"
#include "value/check.h"

#include <math.h>

/* A name that starts with / is one of Loka's services, which only `call` may address. */
static loka_status_t ask_entity(run_t *run, const char *method, loka_value_t arguments,
                                loka_value_t *result)
{
    LOKA_TRY(loka_name_check(run_word(run, 0), &run->error));
    return run_ask(run, run_word(run, 0), method, arguments, result);
}

/* NaN and Infinity are not JSON, so they go as text, and come back as the wrong type. */
static loka_status_t explain_non_finite(run_t *run, loka_status_t status)
{
    for (size_t i = 2; status == LOKA_BAD_ARGUMENT && i < run->words.count; i++) {
        char *words = loka_arena_format(&run->arena, "%s", run_word(run, i)), *rest, *end;
        for (const char *word = strtok_r(words, "[]{},: ", &rest); word;
             word = strtok_r(NULL, "[]{},: ", &rest))
            if (!isfinite(strtod(word, &end)) && !*end)
                return run_fail(run, "%s (a number must be finite, and %s is not)",
                                run->error.message, word);
    }
    return status;
}

static loka_status_t read_attributes(run_t *run, const char *component, const char *json,
                                     loka_value_t *out)
{
    *out = loka_map(NULL, 0);
    if (json)
        LOKA_TRY(run_value(run, json, out));
    if (out->type != LOKA_MAP)
        return run_fail(
            run, "the attributes of %s must be a JSON object, such as '{\"value\":5}', not %s",
            component, json);
    return LOKA_OK;
}

static loka_status_t read_components(run_t *run, loka_value_t *components)
{
    *components = loka_map(NULL, 0);
    for (size_t i = 1; i < run->words.count; i++) {
        const char *word = run_word(run, i), *equals = strchr(word, '=');
        const char *name = loka_arena_copy(&run->arena, word, strcspn(word, "="));
        loka_value_t attributes;
        LOKA_TRY(read_attributes(run, name, equals ? equals + 1 : NULL, &attributes));
        if (loka_value_get(*components, name).type != LOKA_VOID)
            return run_fail(run, "the component '%s' is given twice", name);
        *components = loka_value_with(&run->arena, *components, name, attributes);
    }
    return LOKA_OK;
}

loka_status_t act_create(run_t *run)
{
    loka_value_t components, node = loka_void();
    LOKA_TRY(loka_name_check(run_word(run, 0), &run->error));
    LOKA_TRY(read_components(run, &components));
    LOKA_TRY(run_connect(run));
    if (run_option(run, "in"))
        LOKA_TRY(loka_remote_check_environment(&run->remote, run_option(run, "in")));
    if (run_option(run, "node"))
        LOKA_TRY(members_find_node(run, run_option(run, "node"), &node));

    const loka_entry_t parts[] = {
        { "name", loka_text(run_word(run, 0)) },
        { "in", loka_text(run_option(run, "in")) },
        { "kind", loka_text(run_option(run, "kind")) },
        { "node", loka_value_get(node, "id") },
        { "transient", run_option(run, "transient") ? loka_bool(true) : loka_void() },
        { "components", components },
    };
    loka_errand_t errand = { 0 };
    for (size_t i = 0; i < LOKA_COUNT(parts); i++)
        if (parts[i].value.type != LOKA_VOID)
            errand.arguments =
                loka_value_with(&run->arena, errand.arguments, parts[i].key, parts[i].value);
    LOKA_TRY(loka_remote_run(&run->remote, &(loka_errands_t){ &errand, 1 }));
    return errand.status == LOKA_OK ? LOKA_OK : run_fail(run, "%s", errand.result.text);
}

loka_status_t act_destroy(run_t *run)
{
    const char *name = run_word(run, 0);
    loka_value_t lent;
    LOKA_TRY(loka_name_check(name, &run->error));
    LOKA_TRY(run_ask(run, "/naming", "fetch",
                     LOKA_LIST_OF(loka_text("environment"), loka_text(name)), &lent));
    loka_listing_t members = { 0 };
    if (lent.type != LOKA_VOID)
        LOKA_TRY(loka_remote_list(&run->remote, name, &members));
    if (members.count)
        return run_fail(
            run,
            "the environment '%s' has %zu %s, such as '%s'; destroy %s, or use `loka enter`, first",
            name, members.count, plural(members.count, "member", "members"), members.items[0].name,
            plural(members.count, "it", "them"));
    return ask_entity(run, "destroy", loka_void(), NULL);
}

loka_status_t act_ls(run_t *run)
{
    const char *environment = run_word(run, 0);
    LOKA_TRY(run_connect(run));
    if (environment)
        LOKA_TRY(loka_remote_check_environment(&run->remote, environment));
    loka_listing_t listing;
    LOKA_TRY(loka_remote_list(&run->remote, environment, &listing));
    LOKA_EACH (entity, listing)
        puts(entity->name);
    return LOKA_OK;
}

loka_status_t act_get(run_t *run)
{
    loka_value_t attribute = loka_text(run_word(run, 1)), result;
    LOKA_TRY(ask_entity(run, "loka.get", loka_list(&attribute, run->words.count - 1), &result));
    print_json(result);
    return LOKA_OK;
}

loka_status_t act_set(run_t *run)
{
    loka_value_t value;
    LOKA_TRY(run_value(run, run_word(run, 2), &value));
    return explain_non_finite(
        run, ask_entity(run, "loka.set", LOKA_LIST_OF(loka_text(run_word(run, 1)), value), NULL));
}

loka_status_t act_call(run_t *run)
{
    if (run->words.count == 1)
        return strcmp(run_word(run, 0), "-") != 0 ? run_misused(run, "name the method to call")
                                                  : act_call_stream(run);
    size_t count = run->words.count - 2;
    loka_value_t *arguments = LOKA_ARENA_NEW(&run->arena, loka_value_t, count), result;
    for (size_t i = 0; i < count; i++)
        LOKA_TRY(run_value(run, run_word(run, i + 2), &arguments[i]));
    LOKA_TRY(explain_non_finite(run, run_ask(run, run_word(run, 0), run_word(run, 1),
                                             loka_list(arguments, count), &result)));
    print_json(result);
    return LOKA_OK;
}

loka_status_t act_where(run_t *run)
{
    loka_value_t node;
    LOKA_TRY(ask_entity(run, "loka.where", loka_void(), &node));
    puts(loka_value_text(node, ""));
    return LOKA_OK;
}

loka_status_t act_attach(run_t *run)
{
    loka_value_t arguments[2] = { loka_text(run_word(run, 1)) };
    LOKA_TRY(read_attributes(run, run_word(run, 1), run_word(run, 2), &arguments[1]));
    return ask_entity(run, "attach", loka_list(arguments, run->words.count - 1), NULL);
}

loka_status_t act_detach(run_t *run)
{
    return ask_entity(run, "detach", LOKA_LIST_OF(loka_text(run_word(run, 1))), NULL);
}

loka_status_t act_enter(run_t *run)
{
    return ask_entity(run, "enter", LOKA_LIST_OF(loka_text(run_word(run, 1))), NULL);
}

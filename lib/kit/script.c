#include "kit/script.h"

#include "base/status.h"
#include "base/text.h"
#include "kit/stage.h"
#include "value/check.h"
#include "world/literal.h"

#include <math.h>

enum { WAIT_MAX_S = 86400 };

static const double tolerance = 1e-6;

typedef const loka_kit_outcome_t *verb_t(loka_kit_t *kit, loka_value_t value);

static const loka_kit_outcome_t *outcome_of(loka_kit_t *kit, loka_value_t result)
{
    loka_kit_outcome_t *outcome = LOKA_ARENA_NEW(&kit->arena, loka_kit_outcome_t, 1);
    *outcome = (loka_kit_outcome_t){ .result = result, .message = "" };
    return outcome;
}

/* ---- Verbs. Each gives NULL when its value has the wrong form. ---- */

/* [NAME, WORD, ...], where WORD is the method unless one is given. */
static const loka_kit_outcome_t *address(loka_kit_t *kit, loka_value_t words, const char *method)
{
    if (loka_value_at(words, 0).type != LOKA_TEXT || loka_value_at(words, 1).type != LOKA_TEXT)
        return NULL;
    size_t used = method ? 1 : 2;
    return loka_kit_ask(kit, words.items[0].text, method ? method : words.items[1].text,
                        loka_list(words.items + used, words.count - used));
}

static const loka_kit_outcome_t *call(loka_kit_t *kit, loka_value_t words)
{
    return address(kit, words, NULL);
}

static const loka_kit_outcome_t *emit(loka_kit_t *kit, loka_value_t words)
{
    return address(kit, words, "loka.emit");
}

static const loka_kit_outcome_t *get(loka_kit_t *kit, loka_value_t words)
{
    return address(kit, words, "loka.get");
}

static const loka_kit_outcome_t *set(loka_kit_t *kit, loka_value_t words)
{
    return address(kit, words, "loka.set");
}

static const loka_kit_outcome_t *create(loka_kit_t *kit, loka_value_t description)
{
    return description.type == LOKA_MAP ? loka_kit_make(kit, description) : NULL;
}

static const loka_kit_outcome_t *wait_for(loka_kit_t *kit, loka_value_t duration)
{
    double seconds = loka_value_number(duration, -1);
    if (seconds < 0 || seconds > WAIT_MAX_S)
        return NULL;
    loka_kit_advance(kit, seconds);
    return outcome_of(kit, loka_void());
}

static const loka_kit_outcome_t *restart(loka_kit_t *kit, loka_value_t wanted)
{
    if (!loka_value_is_true(wanted))
        return NULL;
    loka_kit_restart(kit);
    return outcome_of(kit, loka_void());
}

/* Takes those of one source, and leaves the others. */
static const loka_kit_outcome_t *events(loka_kit_t *kit, loka_value_t source)
{
    if (source.type != LOKA_TEXT || !loka_names_get(&kit->by_name, source.text))
        return NULL;
    loka_value_t *taken = LOKA_ARENA_NEW(&kit->arena, loka_value_t, kit->events.count);
    size_t count = 0, left = 0;
    LOKA_EACH (event, kit->events) {
        if (loka_value_equal(event->items[0], source))
            taken[count++] = loka_list(event->items + 1, event->items[2].type ? 2 : 1);
        else
            kit->events.items[left++] = *event;
    }
    kit->events.count = left;
    return outcome_of(kit, loka_list(taken, count));
}

static const struct {
    const char *name, *form;
    verb_t *act;
} verbs[] = {
    { "call", "[NAME, METHOD, ARGUMENT...]", call },
    { "emit", "[NAME, EVENT] or [NAME, EVENT, VALUE]", emit },
    { "get", "[NAME, COMPONENT.ATTRIBUTE]", get },
    { "set", "[NAME, COMPONENT.ATTRIBUTE, VALUE]", set },
    { "create", "a map such as {name: a, components: {counter: {}}}", create },
    { "wait", "a number of seconds, up to a day", wait_for },
    { "restart", "true", restart },
    { "events", "the name of an entity", events },
};

/* ---- Steps ---- */

static bool is_close(loka_value_t actual, loka_value_t expected)
{
    loka_spelling_t spelling;
    actual = loka_value_spell(actual, &spelling);
    if (actual.type == LOKA_FLOAT)
        return fabs(actual.number - loka_value_number(expected, NAN)) <=
               tolerance * fmax(1, fabs(actual.number));
    if (actual.type != expected.type || (actual.type != LOKA_LIST && actual.type != LOKA_MAP))
        return loka_value_equal(actual, expected);
    bool is_same = actual.count == expected.count;
    for (size_t i = 0; is_same && i < actual.count; i++)
        is_same = actual.type == LOKA_LIST
                      ? is_close(actual.items[i], expected.items[i])
                      : is_close(loka_value_get(actual, expected.entries[i].key),
                                 expected.entries[i].value);
    return is_same;
}

static loka_status_t judge(const loka_yaml_t *node, loka_value_t step,
                           const loka_kit_outcome_t *outcome, loka_fault_t *fault)
{
    const char *cause = loka_value_text(loka_value_get(step, "fails"), NULL);
    bool has_failed = outcome->status != LOKA_OK && !outcome->is_waiting;
    if (has_failed && cause && strstr(outcome->message, cause))
        return LOKA_OK;
    if (has_failed)
        return loka_fault_set(fault, node->line, "it failed: %s", outcome->message);
    if (loka_yaml_get(node, "fails"))
        return loka_fault_set(fault, node->line, "it should have failed, and did not");
    if (!loka_yaml_get(node, "is"))
        return LOKA_OK;
    if (outcome->is_waiting)
        return loka_fault_set(fault, node->line, "it has no answer yet");
    if (is_close(outcome->result, loka_value_get(step, "is")))
        return LOKA_OK;
    char *got = loka_value_to_json(outcome->result);
    char *wanted = loka_value_to_json(loka_value_get(step, "is"));
    loka_fault_set(fault, node->line, "got %.400s, not %.400s", got, wanted);
    free(got);
    free(wanted);
    return LOKA_FAILED;
}

static loka_status_t take_step(loka_kit_t *kit, const loka_yaml_t *node, loka_fault_t *fault)
{
    loka_value_t step;
    LOKA_TRY(loka_yaml_value(&kit->arena, node, LOKA_ANY, &step, fault));
    size_t checks = !!loka_yaml_get(node, "is") + !!loka_yaml_get(node, "fails");
    for (size_t i = 0; i < LOKA_COUNT(verbs) && checks < 2 && step.count == checks + 1; i++) {
        if (!loka_yaml_get(node, verbs[i].name))
            continue;
        const loka_kit_outcome_t *outcome = verbs[i].act(kit, loka_value_get(step, verbs[i].name));
        return outcome ? judge(node, step, outcome, fault)
                       : loka_fault_set(fault, node->line, "`%s` takes %s", verbs[i].name,
                                        verbs[i].form);
    }
    return loka_fault_set(fault, node->line,
                          "a step is one of call, emit, get, set, create, wait, restart or events, "
                          "and may add `is` or `fails`");
}

static loka_status_t start_world(loka_kit_t *kit, const loka_world_t *world, loka_fault_t *fault)
{
    LOKA_EACH (code, world->codes)
        loka_kit_define_component(kit, loka_module_component(code->module));
    LOKA_EACH (kind, world->kinds)
        loka_realm_define_kind(kit->realm, kind->key, kind->value);
    LOKA_EACH (entity, world->entities) {
        const loka_kit_outcome_t *outcome = loka_kit_make(kit, (*entity)->description);
        if (outcome->status != LOKA_OK)
            return loka_fault_set(fault, 1, "cannot create '%s' (%s:%zu): %s", (*entity)->name,
                                  world->file, (*entity)->line, outcome->message);
    }
    LOKA_EACH (connection, world->connections) {
        loka_value_t parts = connection->value;
        const loka_kit_outcome_t *outcome = loka_kit_ask(
            kit, parts.items[0].text, "loka.connect", loka_list(parts.items + 1, parts.count - 1));
        if (outcome->status != LOKA_OK)
            return loka_fault_set(fault, 1, "cannot connect '%s' and '%s': %s", parts.items[0].text,
                                  parts.items[1].text, outcome->message);
    }
    return LOKA_OK;
}

static loka_status_t run(loka_kit_t *kit, const loka_world_t *world, loka_slice_t script,
                         loka_fault_t *fault)
{
    const loka_yaml_t *steps;
    LOKA_TRY(loka_yaml_parse(&kit->arena, script, &steps, fault));
    if (!steps || steps->type != LOKA_YAML_LIST || !steps->count)
        return loka_fault_set(fault, 1, "a test is a list of steps, such as `- call: [a, add, 1]`");
    LOKA_TRY(start_world(kit, world, fault));
    LOKA_EACH (step, *steps)
        LOKA_TRY(take_step(kit, step->value, fault));
    return LOKA_OK;
}

loka_status_t loka_script_run(const loka_world_t *world, loka_slice_t script, loka_fault_t *fault)
{
    loka_kit_t *kit = loka_kit_new(&(loka_kit_options_t){ 0 });
    loka_status_t status = run(kit, world, script, fault);
    loka_kit_destroy(&kit);
    return status;
}

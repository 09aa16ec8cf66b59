#include "scripts.h"

#include "base/memory.h"
#include "lua/script.h"

static LOKA_ARRAY(loka_script_t *) scripts;

void scripts_end(void)
{
    trial_end();
    LOKA_EACH (script, scripts)
        loka_script_destroy(script);
    free((void *)scripts.items);
}

void define(const char *name, const char *source)
{
    loka_script_t *script;
    loka_error_t error;
    if (loka_script_load(name, loka_slice_of(source), &script, &error) != LOKA_OK)
        cr_assert_fail("%s", error.message);
    LOKA_PUSH(scripts, script);
    loka_kit_define_component(kit, loka_script_component(script));
}

void make(const char *source)
{
    define("thing", source);
    loka_kit_create(kit, "{name: it, components: {thing: {}}}");
    cr_assert(trial_has("it", "thing"));
}

const loka_kit_outcome_t *run(const char *body)
{
    char *source = loka_heap_format("return { attributes = { count = 0, items = {} }, methods = { "
                                    "go = function(self)\n%s\nend } }",
                                    body);
    make(source);
    free(source);
    return loka_kit_call(kit, "it", "go");
}

void expect_fault(const char *source, const char *start)
{
    loka_script_t *script;
    loka_error_t error;
    cr_assert(loka_script_load("thing", loka_slice_of(source), &script, &error) != LOKA_OK, "%s",
              source);
    cr_assert(!strncmp(error.message, start, strlen(start)), "expected '%s', got '%s'", start,
              error.message);
}

#include "world/literal.h"

#include "base/memory.h"
#include "base/status.h"

#include <errno.h>
#include <math.h>

static bool read_bool(const char *text, loka_type_t declared, loka_value_t *out)
{
    static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };
    for (size_t i = 0; i < (declared == LOKA_BOOL ? LOKA_COUNT(words) : 2); i++) {
        if (!strcasecmp(text, words[i])) {
            *out = loka_bool(i % 2);
            return true;
        }
    }
    return false;
}

static bool is_made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static bool read_integer(const char *text, loka_value_t *out)
{
    int base = 10;
    if (!strncmp(text, "0x", 2) && is_made_of(text + 2, "0123456789abcdefABCDEF"))
        base = 16;
    else if (!strncmp(text, "0o", 2) && is_made_of(text + 2, "01234567"))
        base = 8;
    else if (!is_made_of(text + (*text == '-' || *text == '+'), "0123456789"))
        return false;
    errno = 0;
    *out = loka_int(strtoll(base == 10 ? text : text + 2, NULL, base));
    return errno == 0;
}

static bool read_number(const char *text, loka_value_t *out)
{
    const char *digits = text + (*text == '-' || *text == '+');
    if (!strcasecmp(digits, ".inf") || !strcasecmp(digits, ".nan")) {
        *out = loka_float(NAN);
        return true;
    }
    char *end;
    *out = loka_float(strtod(text, &end));
    return is_made_of(digits, "0123456789.eE+-") && !*end;
}

static loka_status_t read_scalar(const loka_yaml_t *node, loka_type_t declared, loka_value_t *out,
                                 loka_fault_t *fault)
{
    const char *text = node->text;
    if (loka_yaml_is_null(node))
        *out = loka_void();
    else if (!node->is_plain || declared == LOKA_TEXT ||
             !(read_integer(text, out) || read_number(text, out) || read_bool(text, declared, out)))
        *out = loka_text(text);
    if (out->type == LOKA_FLOAT && !isfinite(out->number))
        return loka_fault_set(fault, node->line, "a number must be finite, and %.60s is not", text);
    return LOKA_OK;
}

loka_status_t loka_yaml_value(loka_arena_t *arena, const loka_yaml_t *node, loka_type_t declared,
                              loka_value_t *out, loka_fault_t *fault)
{
    if (node->type == LOKA_YAML_SCALAR)
        return read_scalar(node, declared, out, fault);
    if (node->type == LOKA_YAML_LIST) {
        loka_value_t *items = LOKA_ARENA_NEW(arena, loka_value_t, node->count);
        for (size_t i = 0; i < node->count; i++)
            LOKA_TRY(loka_yaml_value(arena, node->items[i].value, LOKA_ANY, &items[i], fault));
        *out = loka_list(items, node->count);
        return LOKA_OK;
    }
    loka_entry_t *entries = LOKA_ARENA_NEW(arena, loka_entry_t, node->count);
    for (size_t i = 0; i < node->count; i++) {
        entries[i].key = node->items[i].key->text;
        LOKA_TRY(loka_yaml_value(arena, node->items[i].value, LOKA_ANY, &entries[i].value, fault));
    }
    *out = loka_map(entries, node->count);
    return LOKA_OK;
}

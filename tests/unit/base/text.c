#include "base/text.h"
#include "base/memory.h"

#include <loka/value.h>

#include <criterion/criterion.h>
#include <criterion/new/assert.h>

Test(text, malformed_utf8_and_nul_are_invalid)
{
    const char *malformed[] = { "\x80", "\xC3", "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80" };
    for (size_t i = 0; i < LOKA_COUNT(malformed); i++)
        cr_assert(not(loka_text_is_valid(loka_slice_of(malformed[i]))), "case %zu", i);
    cr_assert(not(loka_text_is_valid((loka_slice_t){ "a\0b", 3 })));
    cr_assert(loka_text_is_valid(loka_slice_of("世界 🌍")));
}

Test(text, a_name_has_1_to_255_bytes_and_no_slash_or_control)
{
    char longest[LOKA_NAME_MAX + 2] = "";
    memset(longest, 'x', LOKA_NAME_MAX + 1);
    const char *bad[] = { "", longest, "a/b", "a\n", "\x7F", "\xC2\x85", "\xFF" };
    const char *good[] = { "a", longest + 1, "red cube", "§ küb" };
    for (size_t i = 0; i < LOKA_COUNT(bad); i++)
        cr_assert(loka_name_check(bad[i], NULL) == LOKA_BAD_ARGUMENT, "case %zu", i);
    for (size_t i = 0; i < LOKA_COUNT(good); i++)
        cr_assert(loka_name_check(good[i], NULL) == LOKA_OK, "case %zu", i);
}

static const char *suggest(const char *wanted)
{
    const char *candidates[] = { "counter", "transform", "shape", "space" };
    loka_suggestion_t suggestion = { wanted };
    for (size_t i = 0; i < LOKA_COUNT(candidates); i++)
        loka_suggestion_offer(&suggestion, candidates[i]);
    return suggestion.best ? suggestion.best : "";
}

Test(text, only_a_near_miss_gets_a_suggestion)
{
    cr_assert(eq(str, (char *)suggest("trasnform"), "transform"));
    cr_assert(eq(str, (char *)suggest("COUNTR"), "counter"));
    cr_assert(eq(str, (char *)suggest("spaec"), "space"));
    cr_assert(eq(str, (char *)suggest("gravity"), ""));
}

Test(error, a_message_can_quote_itself_and_stays_valid_when_cut)
{
    loka_error_t error;
    loka_error_set(&error, LOKA_FAILED, "inner");
    loka_error_set(&error, LOKA_BUSY, "outer: %s", error.message);
    cr_assert(eq(str, error.message, "outer: inner"));
    loka_error_set(&error, LOKA_BUSY, "%*s🌍", (int)sizeof error.message - 3, "");
    cr_assert(loka_text_is_valid(loka_slice_of(error.message)));
}

#include "base/text.h"

#include <loka/value.h>

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistr.h>

bool loka_text_is_valid(loka_slice_t text)
{
    return !text.size || (!memchr(text.data, 0, text.size) && !u8_check(text.data, text.size));
}

loka_status_t loka_name_check(const char *name, loka_error_t *error)
{
    /* Every call checks two names, and one pass settles nearly all of them. */
    size_t size = 0;
    while (name[size] >= ' ' && name[size] <= '~' && name[size] != '/')
        size++;
    if (!name[size] && size >= 1 && size <= LOKA_NAME_MAX)
        return LOKA_OK;

    size = strlen(name);
    if (size < 1 || size > LOKA_NAME_MAX)
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "a name must be 1 to %d bytes, not %zu",
                              LOKA_NAME_MAX, size);
    if (!loka_text_is_valid((loka_slice_t){ name, size }))
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "a name must be valid UTF-8");
    for (const uint8_t *at = (const uint8_t *)name; *at; at++)
        if (*at < 0x20 || *at == 0x7F || (*at == 0xC2 && at[1] < 0xA0))
            return loka_error_set(error, LOKA_BAD_ARGUMENT,
                                  "a name cannot contain a control character");
    if (strchr(name, '/'))
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "the name '%s' cannot contain '/'", name);
    return LOKA_OK;
}

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits from one to the other. Swapping two neighbours is one edit, and case is none. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t rows[3][LOKA_NAME_MAX + 1];
    for (size_t j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

void loka_suggestion_offer(loka_suggestion_t *suggestion, const char *candidate)
{
    size_t wanted_size = strlen(suggestion->wanted), size = strlen(candidate);
    size_t allowed = wanted_size < 5 ? 1 : 2;
    if (size > LOKA_NAME_MAX || size > wanted_size + allowed || wanted_size > size + allowed)
        return;
    size_t distance = edit_distance(suggestion->wanted, wanted_size, candidate, size);
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *loka_suggestion_hint(loka_suggestion_t *suggestion)
{
    if (!suggestion->best)
        return "";
    snprintf(suggestion->hint, sizeof suggestion->hint, "; did you mean '%s'?", suggestion->best);
    return suggestion->hint;
}

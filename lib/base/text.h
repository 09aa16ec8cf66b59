/* Checks on text, and help with names that are nearly right. */
#ifndef LOKA_BASE_TEXT_H
#define LOKA_BASE_TEXT_H

#include "base/buffer.h"

/* UTF-8 with no NUL. */
bool loka_text_is_valid(loka_slice_t text);

/* Start with `{ wanted }`, offer every candidate, then read the hint. */
typedef struct {
    const char *wanted, *best;
    size_t distance;
    char hint[300];
} loka_suggestion_t;

void loka_suggestion_offer(loka_suggestion_t *suggestion, const char *candidate);
/* "; did you mean 'X'?", or "" when nothing came close. */
const char *loka_suggestion_hint(loka_suggestion_t *suggestion);

#endif

/* What a confined token reaches: its environment, the neighbours that its `space` lists, and their
 * members. It goes by the mirrors, so it is about a tick old. */
#ifndef LOKA_BRIDGE_SCOPE_H
#define LOKA_BRIDGE_SCOPE_H

#include "feed.h"

typedef struct scope scope_t;

typedef enum { SCOPE_INSIDE, SCOPE_OUTSIDE, SCOPE_NOT_READY } scope_verdict_t;

scope_t *scope_new(feeds_t *feeds, const char *environment);
void scope_destroy(scope_t **scope);

scope_verdict_t scope_judge_environment(scope_t *scope, const char *environment);
scope_verdict_t scope_judge_entity(scope_t *scope, const char *name);

#endif

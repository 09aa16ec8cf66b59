/* Where a replica's members are in their environment, through their parents. Private to the
 * replica.
 *
 * It does nothing until the first search. After that a change only joins a list, which the next
 * search works through. */
#ifndef LOKA_MIRROR_LAYOUT_H
#define LOKA_MIRROR_LAYOUT_H

#include "mirror/replica.h"

/* A member with more ancestors than this, as in a cycle, is placed as if it had no parent. */
enum { LOKA_ANCESTORS_MAX = 32 };

typedef struct loka_layout loka_layout_t;

loka_layout_t *loka_layout_new(const loka_replica_t *replica);
/* Before the replica frees its members. */
void loka_layout_destroy(loka_layout_t **layout);

/* After a member has arrived or its body has changed. */
void loka_layout_touch(loka_layout_t *layout, loka_reflection_t *member);
void loka_layout_remove(loka_layout_t *layout, loka_reflection_t *member);

const loka_senses_t *loka_layout_senses(const loka_layout_t *layout);

#endif

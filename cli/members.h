/* The processes of a cluster, as naming's `status` gives them. */
#ifndef LOKA_CLI_MEMBERS_H
#define LOKA_CLI_MEMBERS_H

#include "command.h"

/* Those of one kind, "node", "naming" or "bridge", that are not dead. */
loka_value_t members_of_kind(loka_arena_t *arena, loka_value_t status, const char *kind);
/* The node with that id or slot. */
loka_status_t members_find_node(run_t *run, const char *name, loka_value_t *node);
/* Of the first bridge; NULL when there is none. */
const char *members_url(loka_arena_t *arena, loka_value_t status);
/* Whether every virtual server is served, by that many nodes, in equal shares. */
bool members_are_balanced(loka_arena_t *arena, loka_value_t status, size_t node_count);

#endif

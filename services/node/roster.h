/* Runs this node's share of the world's `process:` entries.
 *
 * They come only from the catalogue's `process` shelf, which only admins can write. Every node
 * works out the same owner for each from the table, so there is nothing to elect or to store. */
#ifndef LOKA_NODE_ROSTER_H
#define LOKA_NODE_ROSTER_H

#include "cluster/node.h"
#include "service/service.h"

typedef struct roster roster_t;

roster_t *roster_new(const loka_service_t *service, loka_node_t *node);
/* Stops the processes, and then has the node leave. */
void roster_leave(roster_t *roster);
/* Kills what still runs. Call it before the node is destroyed; it is freed when the loop runs. */
void roster_destroy(roster_t **roster);

#endif

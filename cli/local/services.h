/* The services of a local cluster: where each listens, and its command line. */
#ifndef LOKA_CLI_LOCAL_SERVICES_H
#define LOKA_CLI_LOCAL_SERVICES_H

#include "base/arena.h"

#include <stdbool.h>

enum { NODES_MAX = 64, NAMING_MAX = 8 };

/* In the order in which they start; they stop in reverse. */
typedef enum { ROLE_REDIS, ROLE_NAMING, ROLE_NODE, ROLE_BRIDGE, ROLE_APPLY, ROLE_COUNT } role_t;

typedef struct {
    const char *world; /* Its folder in the data folder. */
    long node_count, naming_count, port;
    bool uses_tcp, is_on_lan;
    /* Filled by layout_prepare. */
    const char *programs; /* The folder that `loka` is in. */
    const char *sockets, *address, *host;
    char *naming[NAMING_MAX + 1];
} layout_t;

/* Chooses every endpoint that must outlive a restart. Fails when the web port is taken. */
loka_status_t layout_prepare(loka_arena_t *arena, layout_t *layout, loka_error_t *error);
/* With the world's keys, which are made on its first start. */
loka_status_t layout_write_cluster_file(loka_arena_t *arena, const layout_t *layout,
                                        loka_error_t *error);

/* Such as "node-a". Slots have letters so that nobody takes one for an id, such as node-7. */
const char *slot_name(loka_arena_t *arena, role_t role, size_t index);
/* Ends with NULL. `source` is the world file, for ROLE_APPLY. */
const char *const *slot_command(loka_arena_t *arena, const layout_t *layout, role_t role,
                                size_t index, const char *source);

#endif

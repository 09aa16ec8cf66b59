/* A world's connections: reading them from its file, and bringing a cluster in line with them.
 *
 * Each is a list [A, B, MAP, BACK], with A before B by name; MAP renames A's events and BACK B's.
 * The `connection` shelf holds them as last applied, under the key "A/B". */
#ifndef LOKA_WORLD_CONNECTIONS_H
#define LOKA_WORLD_CONNECTIONS_H

#include "world/apply.h"
#include "world/reader.h"

/* After the entities. */
void loka_read_connections(loka_reader_t *reader, const loka_yaml_t *section);

/* Undoes those that have left the file. It goes first, so that nothing is set aside with one. */
loka_status_t loka_connections_withdraw(const loka_world_t *world, const loka_remote_t *remote,
                                        loka_tally_t *tally);
/* Makes those that are new in the file, or have changed. */
loka_status_t loka_connections_apply(const loka_world_t *world, const loka_remote_t *remote,
                                     loka_tally_t *tally);

typedef struct {
    const loka_world_t *world; /* NULL for the world as last applied. */
    const loka_names_t *members;
    const loka_remote_t *remote;
    loka_tally_t *tally;
} loka_rewiring_t;

/* For a reset: undoes the members' connections that the world lacks, unless the other end is
 * transient; and makes all of theirs that it has. */
loka_status_t loka_connections_clear(const loka_rewiring_t *rewiring);
loka_status_t loka_connections_restore(const loka_rewiring_t *rewiring);

#endif

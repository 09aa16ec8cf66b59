/* Keeps one environment's replica true to its nodes, over streams that may lose frames.
 *
 * Any doubt starts a *round*, which asks every node for a snapshot: a node's first frame, a gap,
 * a silence, a failed snapshot, or a new table. The round ends when the table is whole, all have
 * answered, and nothing that was between nodes meanwhile is still on its way. Then whatever no node
 * claims is removed. An unbroken stream goes on being applied throughout. One thread. */
#ifndef LOKA_MIRROR_MIRROR_H
#define LOKA_MIRROR_MIRROR_H

#include "mirror/replica.h"

enum {
    LOKA_MIRROR_SILENCE_S = 3,
    LOKA_MIRROR_BACKLOG_MAX = 16 << 20, /* Bytes of one node's frames that wait for its snapshot. */
};

typedef struct loka_mirror loka_mirror_t;

/* These run only inside loka_mirror_run. */
typedef struct {
    void *context;
    /* Each ends in one loka_mirror_take_snapshot, unless the node has left the roster by then. */
    void (*ask)(void *context, uint32_t node);
    void (*on_silence)(void *context, uint32_t node);
} loka_mirror_options_t;

/* What a mirror needs of the table. */
typedef struct {
    const uint32_t *nodes; /* The live ones. */
    size_t count;
    bool is_whole;
    uint64_t greatest_placement;
} loka_roster_t;

loka_mirror_t *loka_mirror_new(const loka_mirror_options_t *options);
void loka_mirror_destroy(loka_mirror_t **mirror);

/* For each new version of the table. */
void loka_mirror_set_roster(loka_mirror_t *mirror, const loka_roster_t *roster);
void loka_mirror_take_frame(loka_mirror_t *mirror, const Loka__V1__Frame *frame);
/* `snapshot` is NULL when the call failed. */
void loka_mirror_take_snapshot(loka_mirror_t *mirror, uint32_t node,
                               const Loka__V1__Frame *snapshot);
/* After each group of inputs. Returns when to run again. */
double loka_mirror_run(loka_mirror_t *mirror, double now_s);

/* True from the end of the first round on; during later ones the replica may be stale. */
bool loka_mirror_is_ready(const loka_mirror_t *mirror);
/* Ready, and in no round. */
bool loka_mirror_is_settled(const loka_mirror_t *mirror);
loka_replica_t *loka_mirror_replica(const loka_mirror_t *mirror);

#endif

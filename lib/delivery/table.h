/* Who is in the cluster, and which node has each virtual server. */
#ifndef LOKA_DELIVERY_TABLE_H
#define LOKA_DELIVERY_TABLE_H

#include <loka/value.h>

enum { LOKA_SERVERS = 1024 };

typedef enum { LOKA_NODE, LOKA_NAMING, LOKA_BRIDGE } loka_member_kind_t;
typedef enum { LOKA_ACTIVE, LOKA_LEAVING, LOKA_DEAD } loka_member_state_t;

typedef struct {
    uint32_t epoch; /* Never used again. The member's id is KIND-EPOCH, such as node-7. */
    loka_member_kind_t kind;
    loka_member_state_t state;
    const char *calls, *stream; /* Endpoints; "" for none. */
    uint32_t servers;
    /* As last reported; only in a table that came from naming. */
    uint64_t entities;
    double load;
} loka_member_t;

typedef struct {
    uint64_t version;
    uint32_t owners[LOKA_SERVERS]; /* Epochs; 0 while there is no node. */
    uint64_t placements[LOKA_SERVERS];
    uint64_t greatest_placement;
    bool is_whole; /* Every virtual server has a node that is not dead. */
    struct {
        loka_member_t *items; /* By epoch. */
        size_t count;
    } members;
} loka_table_t;

/* From the map that Redis and naming give. NULL when it is malformed. */
loka_table_t *loka_table_new(loka_value_t value);
void loka_table_destroy(loka_table_t **table);

/* NULL when it has gone. */
const loka_member_t *loka_table_member(const loka_table_t *table, uint32_t epoch);
const char *loka_member_kind_name(loka_member_kind_t kind);
/* The epoch in an id such as "node-7"; 0 when it is not an id. */
uint32_t loka_member_epoch(const char *id);
size_t loka_table_count_active(const loka_table_t *table, loka_member_kind_t kind);
/* How many virtual servers the node should have. */
uint32_t loka_table_share(const loka_table_t *table, uint32_t epoch);

#endif

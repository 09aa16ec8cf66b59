#include "delivery/table.h"

#include "base/memory.h"

static const char *const kind_names[] = { "node", "naming", "bridge" };
static const char *const state_names[] = { "active", "leaving", "dead" };

const char *loka_member_kind_name(loka_member_kind_t kind)
{
    return kind_names[kind];
}

uint32_t loka_member_epoch(const char *id)
{
    for (size_t i = 0; i < LOKA_COUNT(kind_names); i++) {
        size_t size = strlen(kind_names[i]);
        if (strncmp(id, kind_names[i], size) != 0 || id[size] != '-')
            continue;
        char *end;
        unsigned long epoch = strtoul(id + size + 1, &end, 10);
        return *end || epoch > UINT32_MAX ? 0 : (uint32_t)epoch;
    }
    return 0;
}

/* The last name also stands for any that is not known. */
static int index_of(const char *const names[3], loka_value_t name)
{
    int index = 0;
    while (index < 2 && strcmp(names[index], loka_value_text(name, "")) != 0)
        index++;
    return index;
}

static loka_member_t read_member(loka_value_t value)
{
    return (loka_member_t){
        .epoch = (uint32_t)loka_value_int(loka_value_get(value, "epoch"), 0),
        .kind = (loka_member_kind_t)index_of(kind_names, loka_value_get(value, "kind")),
        .state = (loka_member_state_t)index_of(state_names, loka_value_get(value, "state")),
        .calls = loka_heap_text(loka_value_text(loka_value_get(value, "calls"), "")),
        .stream = loka_heap_text(loka_value_text(loka_value_get(value, "stream"), "")),
        .entities = (uint64_t)loka_value_int(loka_value_get(value, "entities"), 0),
        .load = loka_value_number(loka_value_get(value, "load"), 0),
    };
}

loka_table_t *loka_table_new(loka_value_t value)
{
    loka_value_t owners = loka_value_get(value, "owners");
    loka_value_t placements = loka_value_get(value, "placements");
    loka_value_t members = loka_value_get(value, "members");
    if (owners.count != LOKA_SERVERS || placements.count != LOKA_SERVERS ||
        members.type != LOKA_LIST)
        return NULL;

    loka_table_t *table = LOKA_NEW(loka_table_t);
    table->version = (uint64_t)loka_value_int(loka_value_get(value, "version"), 0);
    table->members.items = loka_heap_zeroed(members.count * sizeof(loka_member_t));
    LOKA_EACH (member, members)
        table->members.items[table->members.count++] = read_member(*member);

    table->is_whole = true;
    for (size_t i = 0; i < LOKA_SERVERS; i++) {
        table->owners[i] = (uint32_t)loka_value_int(loka_value_at(owners, i), 0);
        table->placements[i] = (uint64_t)loka_value_int(loka_value_at(placements, i), 0);
        if (table->placements[i] > table->greatest_placement)
            table->greatest_placement = table->placements[i];
        loka_member_t *owner = (loka_member_t *)loka_table_member(table, table->owners[i]);
        if (owner)
            owner->servers++;
        table->is_whole &= owner && owner->state != LOKA_DEAD;
    }
    return table;
}

void loka_table_destroy(loka_table_t **table)
{
    if (!*table)
        return;
    LOKA_EACH (member, (*table)->members) {
        free((void *)member->calls);
        free((void *)member->stream);
    }
    free((*table)->members.items);
    free(*table);
    *table = NULL;
}

const loka_member_t *loka_table_member(const loka_table_t *table, uint32_t epoch)
{
    LOKA_EACH (member, table->members)
        if (member->epoch == epoch)
            return member;
    return NULL;
}

size_t loka_table_count_active(const loka_table_t *table, loka_member_kind_t kind)
{
    size_t count = 0;
    LOKA_EACH (member, table->members)
        count += member->kind == kind && member->state == LOKA_ACTIVE;
    return count;
}

uint32_t loka_table_share(const loka_table_t *table, uint32_t epoch)
{
    size_t count = loka_table_count_active(table, LOKA_NODE), rank = 0;
    if (!count)
        return 0;
    LOKA_EACH (member, table->members) {
        if (member->kind != LOKA_NODE || member->state != LOKA_ACTIVE)
            continue;
        /* The oldest take the remainder, as they do when Redis hands a server on. */
        if (member->epoch == epoch)
            return (uint32_t)(LOKA_SERVERS / count + (rank < LOKA_SERVERS % count));
        rank++;
    }
    return 0;
}

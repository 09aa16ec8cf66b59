/* Group commit: one journal record for all the turns since the last, and the checkpoint that lets
 * the journal be trimmed. lib/store/functions/50-commit.lua is the other side. */
#include "cluster/node_state.h"

#include <endian.h>
#include <math.h>

enum { BIRTHS_A_COMMIT = 4096, FOLDS_A_COMMIT = 1024 };
static const double beat_s = 0.25; /* Every commit renews the lease. */
static const double stale_s = 0.5, fold_every_s = 10;

static const char *const column_names[COLUMNS] = {
    "destroys", "creates", "enters", "lendings", "damaged", "folded", "moves", "releases", "loads",
};

void node_mark_dirty(loka_node_t *node, resident_t *resident)
{
    if (!resident->is_dirty)
        LOKA_PUSH(node->ledger.dirty, resident->id);
    resident->is_dirty = true;
    resident->is_stale = false;
    node_want_commit(node);
}

void node_mark_stale(loka_node_t *node, resident_t *resident)
{
    if (resident->is_stale || resident->is_dirty)
        return;
    if (!node->ledger.stale.count)
        node->ledger.stale_at_s = node->now.steady_s + stale_s;
    resident->is_stale = true;
    LOKA_PUSH(node->ledger.stale, resident->id);
}

void node_add_row(loka_node_t *node, int column, loka_value_t row)
{
    loka_pack(&node->ledger.columns[column].items, row);
    node->ledger.columns[column].count++;
}

static void put_entry(loka_node_t *node, loka_buffer_t *out, loka_entity_t *entity)
{
    loka_pack_int(out, resident_of(entity)->server);
    loka_pack_int(out, (int64_t)resident_of(entity)->placement);
    loka_pack_string(out, node_stored_form(node, entity));
}

void node_fold(loka_node_t *node, loka_entity_t *entity)
{
    column_t *folded = &node->ledger.columns[FOLDED];
    put_entry(node, &folded->items, entity);
    folded->count += 3;
    resident_of(entity)->is_unfolded = false;
}

static loka_value_t lending_of(loka_node_t *node, const loka_entity_t *entity)
{
    node->packed.size = 0;
    loka_entity_pack_lending(entity, &node->packed);
    return loka_raw_text(loka_buffer_slice(&node->packed));
}

static void add_destructions(loka_node_t *node)
{
    LOKA_EACH (slot, node->ledger.destroyed) {
        loka_entity_t *entity = *slot;
        const resident_t *resident = resident_of(entity);
        loka_value_t shelved = loka_bool(false);
        if (resident->is_shelved) {
            loka_buffer_t *record = &node->ledger.record;
            record->size = node->packed.size = 0;
            loka_entity_snapshot(node->realm, entity, record);
            loka_pack(&node->packed, loka_bytes(record->data, record->size));
            shelved = loka_raw_text(loka_buffer_slice(&node->packed));
        }
        node_add_row(node, DESTROYS,
                     LOKA_LIST_OF(loka_int(resident->server),
                                  loka_int((int64_t)resident->placement), loka_text(entity->name),
                                  loka_bool(entity->is_environment), shelved));
        loka_entity_free(node->realm, entity);
    }
    node->ledger.destroyed.count = 0;
}

/* Round the servers, so that a share of them is that share of the entities. */
static int next_server(loka_node_t *node)
{
    for (size_t tried = 0; tried < LOKA_SERVERS; tried++) {
        /* A stride, since servers are handed on in runs. */
        node->next_server = (node->next_server + 389) % LOKA_SERVERS;
        if (node->servers[node->next_server].state == SERVER_SERVING)
            return (int)node->next_server;
    }
    return -1;
}

static void add_birth(loka_node_t *node, birth_t birth, int server)
{
    loka_entity_t *entity = birth.entity;
    resident_of(entity)->server = (uint16_t)server;
    resident_of(entity)->is_stale = false;
    loka_slice_t record = entity->is_transient ? loka_slice_of("") : node_stored_form(node, entity);
    loka_value_t lending = entity->is_environment ? lending_of(node, entity) : loka_bool(false);
    node_add_row(node, CREATES,
                 LOKA_LIST_OF(loka_int(server), loka_text(entity->name),
                              loka_text(entity->environment->name), loka_bool(entity->is_transient),
                              loka_raw_text(record), lending));
    LOKA_PUSH(node->ledger.flying.births, birth);
}

static void add_births(loka_node_t *node)
{
    errands_t *errands = &node->ledger.errands;
    size_t taken = 0;
    for (; taken < errands->births.count && taken < BIRTHS_A_COMMIT && !node_commit_is_full(node);
         taken++) {
        birth_t birth = errands->births.items[taken];
        int server = next_server(node);
        if (server >= 0) {
            add_birth(node, birth, server);
        } else if (node->wants_to_leave) {
            loka_entity_free(node->realm, birth.entity);
            node_reply(node, birth.origin, LOKA_MOVED, (loka_slice_t){ 0 }, 0);
        } else {
            break;
        }
    }
    if (!taken)
        return;
    errands->births.count -= taken;
    memmove(errands->births.items, errands->births.items + taken,
            errands->births.count * sizeof(birth_t));
}

/* Returns how many entities it holds. */
static size_t write_journal(loka_node_t *node)
{
    ledger_t *ledger = &node->ledger;
    loka_buffer_t *journal = &ledger->journal;
    journal->size = 0;
    *loka_buffer_extend(journal, 5) = 0xDD; /* A list, whose length is not known yet. */
    loka_pack_int(journal, (int64_t)node->seen);

    size_t count = 0;
    LOKA_EACH (id, ledger->dirty) {
        loka_entity_t *entity = node_find(node, *id);
        resident_t *resident = entity ? resident_of(entity) : NULL;
        if (!resident || !resident->is_dirty)
            continue;
        if (resident->has_entered)
            node_add_row(
                node, ENTERS,
                LOKA_LIST_OF(loka_text(entity->name), loka_text(entity->environment->name)));
        if (resident->has_lent) {
            loka_value_t lending = lending_of(node, entity);
            node_add_row(node, LENDINGS, LOKA_LIST_OF(loka_text(entity->name), lending));
        }
        resident->is_dirty = resident->has_entered = resident->has_lent = false;
        if (entity->is_transient)
            continue;
        put_entry(node, journal, entity);
        count++;
        if (!resident->is_unfolded)
            LOKA_PUSH(ledger->unfolded, *id);
        resident->is_unfolded = true;
    }
    ledger->dirty.count = 0;

    uint32_t length = htobe32((uint32_t)(1 + 3 * count));
    memcpy(journal->data + 1, &length, sizeof length);
    journal->size = count ? journal->size : 0;
    ledger->journal_bytes += journal->size;
    ledger->journal_records += count > 0;
    return count;
}

/* A little more with each commit than it adds to the journal, so that folding always catches up.
 * Returns how many of the journal's oldest records are then no longer needed. */
static size_t fold_some(loka_node_t *node, size_t journalled)
{
    ledger_t *ledger = &node->ledger;
    if (!ledger->records_to_trim && ledger->journal_records &&
        (ledger->journal_bytes >= node->options.journal_bytes ||
         node->now.steady_s >= ledger->fold_at_s)) {
        ids_t emptied = ledger->folding;
        ledger->folding = ledger->unfolded;
        ledger->unfolded = emptied;
        ledger->records_to_trim = ledger->journal_records;
        ledger->journal_records = ledger->journal_bytes = 0;
        ledger->fold_at_s = node->now.steady_s + fold_every_s;
    }
    for (size_t i = 0;
         i < FOLDS_A_COMMIT + journalled && ledger->folding.count && !node_commit_is_full(node);
         i++) {
        loka_entity_t *entity = node_find(node, ledger->folding.items[--ledger->folding.count]);
        if (entity && resident_of(entity)->is_unfolded)
            node_fold(node, entity);
    }
    size_t trimmed = ledger->folding.count ? 0 : ledger->records_to_trim;
    ledger->records_to_trim -= trimmed;
    return trimmed;
}

/* Counts the map's header up in place. */
static loka_buffer_t *add_key(loka_node_t *node, const char *key)
{
    node->ledger.request.data[2]++;
    loka_pack_text(&node->ledger.request, key);
    return &node->ledger.request;
}

static void add_report(loka_node_t *node)
{
    const ledger_t *ledger = &node->ledger;
    size_t entities = node->entities.count + ledger->flying.births.count;
    size_t loaded = node_count_servers(node, SERVER_SERVING);
    /* Others wait on these three, so a change in them is not left for the next beat. */
    uint64_t essence = (node->catalogue * 2048 + loaded) * 0x9E3779B1 + entities + 1;
    if (essence == node->reported && node->now.steady_s < node->report_at_s)
        return;
    node->reported = essence;
    node->report_at_s = node->now.steady_s + beat_s / 2;
    node->packed.size = 0;
    int64_t sent_bytes = (int64_t)loka_courier_sent_bytes(node->courier);
    loka_pack(&node->packed, LOKA_MAP_OF({ "entities", loka_int((int64_t)entities) },
                                         { "loaded", loka_int((int64_t)loaded) },
                                         { "catalogue", loka_int((int64_t)node->catalogue) },
                                         { "load", loka_float(node->load) },
                                         { "turns", loka_int((int64_t)node->turns) },
                                         { "sent_bytes", loka_int(sent_bytes) },
                                         { "commits", loka_int((int64_t)ledger->committed) },
                                         { "migrations", loka_int((int64_t)node->migrations) },
                                         { "commit_latency", loka_float(ledger->latency_s) }));
    loka_pack_string(add_key(node, "report"), loka_buffer_slice(&node->packed));
}

static void write_request(loka_node_t *node, size_t trimmed)
{
    ledger_t *ledger = &node->ledger;
    const loka_table_t *table = loka_courier_table(node->courier);
    ledger->request.size = 0;
    loka_buffer_append(&ledger->request, (uint8_t[]){ 0xDE, 0, 0 }, 3);
    loka_pack_int(add_key(node, "epoch"), node->epoch);
    loka_pack_int(add_key(node, "sequence"), (int64_t)ledger->open);
    loka_pack_int(add_key(node, "seen"), (int64_t)node->seen);
    loka_pack_int(add_key(node, "table"), table ? (int64_t)table->version : 0);
    loka_pack_int(add_key(node, "catalogue"), (int64_t)node->catalogue);
    if (trimmed)
        loka_pack_int(add_key(node, "trim"), (int64_t)trimmed);
    if (node->wants_to_leave && node->phase == SERVING)
        loka_pack(add_key(node, "leaving"), loka_bool(true));
    if (ledger->is_last)
        loka_pack(add_key(node, "gone"), loka_bool(true));
    add_report(node);
    for (size_t i = 0; i < COLUMNS; i++) {
        column_t *column = &ledger->columns[i];
        if (!column->count)
            continue;
        loka_pack_list_header(add_key(node, column_names[i]), column->count);
        loka_buffer_append(&ledger->request, column->items.data, column->items.size);
        column->count = column->items.size = 0;
    }
}

/* Closes the open commit. */
static void cut(loka_node_t *node)
{
    ledger_t *ledger = &node->ledger;
    add_destructions(node);
    size_t trimmed = fold_some(node, write_journal(node));
    node_add_handovers(node);
    add_births(node);
    LOKA_EACH (damage, ledger->errands.damaged) {
        node_add_row(node, DAMAGED,
                     LOKA_LIST_OF(loka_int(damage->server), loka_int((int64_t)damage->placement)));
        LOKA_PUSH(ledger->flying.damaged, *damage);
    }
    ledger->errands.damaged.count = 0;
    bool has_more = ledger->folding.count || node_commit_is_full(node) ||
                    ledger->flying.births.count == BIRTHS_A_COMMIT;
    write_request(node, trimmed);

    ledger->flying.outbox = loka_queue_take(&ledger->errands.outbox);
    ledger->flying.is_leaving = node->wants_to_leave;
    ledger->flying.is_last = ledger->is_last;
    ledger->open++;
    ledger->is_wanted = has_more;
}

static void transmit(loka_node_t *node)
{
    ledger_t *ledger = &node->ledger;
    const loka_store_t *store = node->options.store;
    if (node->phase == JOINING) {
        ledger->request.size = 0;
        loka_pack(&ledger->request,
                  LOKA_MAP_OF({ "kind", loka_text("node") }, { "details", node->options.details }));
    }
    const loka_slice_t arguments[] = { loka_buffer_slice(&ledger->request),
                                       { ledger->journal.size ? (void *)ledger->journal.data : "",
                                         ledger->journal.size } };
    ledger->is_in_flight = true;
    ledger->sent_at_s = node->now.steady_s;
    ledger->retry_at_s = 0;
    store->call(store->context, node->phase == JOINING ? "join" : "commit", arguments, 2);
}

static void promote_stale(loka_node_t *node)
{
    LOKA_EACH (id, node->ledger.stale) {
        loka_entity_t *entity = node_find(node, *id);
        if (entity && resident_of(entity)->is_stale)
            node_mark_dirty(node, resident_of(entity));
    }
    node->ledger.stale.count = 0;
}

double node_run_ledger(loka_node_t *node)
{
    ledger_t *ledger = &node->ledger;
    double now_s = node->now.steady_s;
    if (ledger->is_in_flight)
        return INFINITY;
    /* When a reply is lost the same request goes again; Redis knows a repeat by its number. */
    if (ledger->retry_at_s != 0 || node->phase == JOINING) {
        if (now_s < ledger->retry_at_s)
            return ledger->retry_at_s;
        transmit(node);
        return INFINITY;
    }
    if (ledger->stale.count && now_s >= ledger->stale_at_s)
        promote_stale(node);
    if (!ledger->is_wanted && now_s < ledger->sent_at_s + beat_s)
        return fmin(ledger->sent_at_s + beat_s,
                    ledger->stale.count ? ledger->stale_at_s : INFINITY);
    cut(node);
    transmit(node);
    return INFINITY;
}

static void free_errands(loka_node_t *node, errands_t *errands)
{
    LOKA_EACH (damage, errands->damaged)
        free(damage->cause);
    free(errands->births.items);
    free(errands->moves.items);
    free(errands->damaged.items);
    loka_queue_free(&node->pool, &errands->outbox);
}

void node_free_ledger(loka_node_t *node)
{
    ledger_t *ledger = &node->ledger;
    free_errands(node, &ledger->errands);
    free_errands(node, &ledger->flying);
    for (size_t i = 0; i < COLUMNS; i++)
        loka_buffer_free(&ledger->columns[i].items);
    loka_buffer_free(&ledger->request);
    loka_buffer_free(&ledger->journal);
    loka_buffer_free(&ledger->record);
    free(ledger->dirty.items);
    free(ledger->stale.items);
    free(ledger->destroyed.items);
    free(ledger->unfolded.items);
    free(ledger->folding.items);
}

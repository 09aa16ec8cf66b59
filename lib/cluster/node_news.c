/* What a commit's reply brings: its outcome, and all that has changed in Redis for this node. */
#include "cluster/node_state.h"

static const double retry_after_s = 0.1;

static uint64_t number_at(loka_value_t list, size_t index)
{
    return (uint64_t)loka_value_int(loka_value_at(list, index), 0);
}

static void take_join(loka_node_t *node, loka_value_t epoch)
{
    node->epoch = (uint32_t)loka_value_int(epoch, 0);
    node->phase = SERVING;
    loka_realm_set_epoch(node->realm, node->epoch);
    loka_courier_set_self(node->courier, node->epoch);
    node_want_commit(node);
    loka_log_line(LOKA_LOG_INFO, "joined as node-%u", node->epoch);
}

static int by_placement(const void *a, const void *b)
{
    const loka_value_t *first = a, *second = b;
    if (first->count != second->count)
        return first->count < second->count ? -1 : 1;
    return strcmp(first->text, second->text);
}

static void take_server(loka_node_t *node, loka_value_t loaded)
{
    uint32_t index = (uint32_t)(number_at(loaded, 0) % LOKA_SERVERS);
    if (node->servers[index].state != SERVER_WANTED)
        return;
    node->servers[index].placement = number_at(loaded, 1);
    node_set_server(node, index, SERVER_SERVING);

    /* Placement, record, and so on, in an order that differs from one Redis to the next. */
    loka_value_t records = loka_value_at(loaded, 2);
    qsort((void *)records.items, records.count / 2, 2 * sizeof(loka_value_t), by_placement);
    for (size_t i = 0; i + 1 < records.count; i += 2)
        node_load(node, index, strtoull(records.items[i].text, NULL, 10),
                  loka_value_slice(records.items[i + 1]));
    node_want_commit(node);
}

static void take_arrival(loka_node_t *node, loka_value_t arrival)
{
    uint32_t index = (uint32_t)(number_at(arrival, 0) % LOKA_SERVERS);
    server_state_t state = node->servers[index].state;
    /* On any other server, it is loaded with the rest. */
    if ((state == SERVER_SERVING || state == SERVER_LEAVING) &&
        number_at(arrival, 1) > node->servers[index].placement)
        node_load(node, index, number_at(arrival, 1), loka_value_slice(loka_value_at(arrival, 2)));
}

static void take_outcome(loka_node_t *node, loka_value_t reply)
{
    errands_t *flown = &node->ledger.flying;
    loka_value_t created = loka_value_get(reply, "created"), moved = loka_value_get(reply, "moved");
    for (size_t i = 0; i < flown->births.count; i++)
        node_finish_birth(node, flown->births.items[i], number_at(created, i));
    for (size_t i = 0; i < flown->moves.count; i++)
        node_finish_move(node, flown->moves.items[i], (uint32_t)number_at(moved, i));
    for (size_t i = 0; i < flown->damaged.count; i++) {
        loka_value_t name = loka_value_at(loka_value_get(reply, "damaged"), i);
        loka_log_line(LOKA_LOG_ERROR,
                      "the stored record of '%s' cannot be read (%s); it is set aside in Redis, "
                      "under loka:damaged",
                      loka_value_text(name, ""), flown->damaged.items[i].cause);
        free(flown->damaged.items[i].cause);
    }
    if (flown->has_departures)
        node->departure = (uint64_t)loka_value_int(loka_value_get(reply, "departure"), 0);
    flown->births.count = flown->moves.count = flown->damaged.count = 0;
    flown->has_departures = false;
}

static void take_table(loka_node_t *node, loka_value_t table)
{
    bool has_changed = node->ledger.flying.is_leaving && node->phase == SERVING;
    if (has_changed)
        node->phase = LEAVING;
    for (uint32_t i = 0; node_count_servers(node, SERVER_RELEASED); i++) {
        has_changed = true;
        if (node->servers[i].state == SERVER_RELEASED)
            node_set_server(node, i, SERVER_ABSENT);
    }
    loka_courier_offer_table(node->courier, loka_table_new(table));
    /* Naming may have brought the same table first. */
    if (has_changed)
        node_follow_table(node, loka_courier_table(node->courier));
}

static void take_commit(loka_node_t *node, loka_value_t reply)
{
    ledger_t *ledger = &node->ledger;
    ledger->latency_s += (node->now.steady_s - ledger->sent_at_s - ledger->latency_s) / 8;

    /* While these go out, what depends on the same commit still queues behind them. */
    node_release(node, &ledger->flying.outbox);
    ledger->committed = ledger->open - 1;

    take_table(node, loka_value_get(reply, "table"));
    if (loka_value_get(reply, "shelves").type != LOKA_VOID) {
        node->catalogue = (uint64_t)loka_value_int(loka_value_get(reply, "catalogue"), 0);
        node_apply_shelves(node, loka_value_get(reply, "shelves"));
        node_want_commit(node);
    }
    node->seen = (uint64_t)loka_value_int(loka_value_get(reply, "seen"), 0);
    take_outcome(node, reply);

    loka_value_t arrivals = loka_value_get(reply, "arrivals"),
                 loaded = loka_value_get(reply, "loaded");
    LOKA_EACH (arrival, arrivals)
        take_arrival(node, *arrival);
    LOKA_EACH (server, loaded)
        take_server(node, *server);
    if (node_count_servers(node, SERVER_WANTED))
        node_want_commit(node);
    else
        node->horizon = node->seen;

    loka_courier_set_committed(node->courier, ledger->committed);
    node_resume_parked(node);
    loka_queue_t requests = loka_queue_take(&node->publisher.snapshot_requests);
    for (const loka_message_t *request = requests.first; request; request = request->next)
        node_serve(node, &request->request);
    loka_queue_free(&node->pool, &requests);
}

void loka_node_take_stored(void *context, loka_slice_t bytes, const char *fault)
{
    loka_node_t *node = context;
    if (node->phase == ENDED)
        return;
    node->ledger.is_in_flight = false;
    loka_value_t reply;
    loka_arena_reset(&node->news);
    if (fault || loka_unpack_own(&node->news, bytes, &reply, NULL) != LOKA_OK) {
        node->ledger.retry_at_s = node->now.steady_s + retry_after_s;
        if (node->phase == JOINING && node->wants_to_leave)
            node_end(node, true);
    } else if (node->phase == JOINING) {
        take_join(node, reply);
    } else if (node->ledger.flying.is_last) {
        node_end(node, true);
    } else if (loka_value_is_true(loka_value_get(reply, "dead"))) {
        loka_log_line(LOKA_LOG_ERROR,
                      "node-%u has been declared dead, and its entities live elsewhere",
                      node->epoch);
        node_end(node, false);
    } else {
        take_commit(node, reply);
    }
}

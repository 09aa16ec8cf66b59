/* Entities and virtual servers changing hands. Each leaves in one commit, with no frozen moment
 * before it: it takes turns until that commit is cut, and is gone from then on. */
#include "cluster/node_state.h"

/* In one commit, so that other callers are not kept waiting. */
enum { ENTITIES_LEAVING_MAX = 8192 };

void node_set_server(loka_node_t *node, uint32_t server, server_state_t state)
{
    node->server_counts[node->servers[server].state]--;
    node->server_counts[state]++;
    node->servers[server].state = state;
}

static size_t surplus(const loka_node_t *node)
{
    const loka_table_t *table = loka_courier_table(node->courier);
    size_t kept =
        node_count_servers(node, SERVER_WANTED) + node_count_servers(node, SERVER_SERVING);
    size_t share = table ? loka_table_share(table, node->epoch) : kept;
    return kept > share ? kept - share : 0;
}

void node_follow_table(void *context, const loka_table_t *table)
{
    loka_node_t *node = context;
    for (uint32_t i = 0; i < LOKA_SERVERS; i++)
        if (table->owners[i] == node->epoch && node->servers[i].state == SERVER_ABSENT)
            node_set_server(node, i, SERVER_WANTED);
    LOKA_EACH (member, table->members)
        if (member->epoch > node->newest_epoch)
            node->newest_epoch = member->epoch;
    loka_follower_set_table(node->follower, table);
    node_want_commit(node);
}

static void answer_move(loka_node_t *node, loka_ticket_t ticket, loka_status_t status,
                        const char *message)
{
    if (!ticket)
        return;
    node->packed.size = 0;
    loka_pack(&node->packed, loka_text(message));
    loka_message_t *answer =
        loka_message_new(&node->pool, LOKA_MESSAGE_ANSWER,
                         &(loka_request_t){ .arguments = loka_buffer_slice(&node->packed) });
    answer->ticket = (uint64_t)ticket;
    answer->status = status;
    node_post(node, answer);
}

void node_migrate(loka_node_t *node, loka_entity_t *entity, uint32_t to, loka_ticket_t ticket)
{
    resident_t *resident = resident_of(entity);
    if (resident->is_migrating) {
        answer_move(node, ticket, LOKA_BUSY, "the entity is already on its way to another node");
    } else if (to == node->epoch) {
        answer_move(node, ticket, LOKA_OK, NULL);
    } else {
        /* Whether there is such a node is left to Redis, whose table is never behind. */
        resident->is_migrating = true;
        LOKA_PUSH(node->ledger.errands.moves, (move_t){ resident->id, to, ticket });
        node_want_commit(node);
    }
}

void node_finish_move(loka_node_t *node, move_t move, uint32_t owner)
{
    node->migrations += owner == move.to;
    if (owner == move.to)
        answer_move(node, move.ticket, LOKA_OK, NULL);
    else
        answer_move(
            node, move.ticket, LOKA_NOT_FOUND,
            "there is no such node, or it is not taking entities; `loka status` lists them");
}

static void see_off(loka_node_t *node, loka_entity_t *entity)
{
    node_evict(node, entity);
    loka_entity_free(node->realm, entity);
    node->ledger.flying.has_departures = true;
}

static void add_moves(loka_node_t *node)
{
    errands_t *errands = &node->ledger.errands;
    size_t kept = 0;
    LOKA_EACH (move, errands->moves) {
        loka_entity_t *entity = node_find(node, move->entity);
        if (!entity) {
            answer_move(node, move->ticket, LOKA_NO_ENTITY, "the entity was destroyed first");
            continue;
        }
        const resident_t *resident = resident_of(entity);
        if (resident->unaccounted || node_commit_is_full(node)) {
            errands->moves.items[kept++] = *move;
            continue;
        }
        loka_value_t record = loka_raw_text(node_stored_form(node, entity));
        node_add_row(node, MOVES,
                     LOKA_LIST_OF(loka_int(resident->server),
                                  loka_int((int64_t)resident->placement),
                                  loka_int((int64_t)resident->id), loka_text(entity->name),
                                  loka_text(entity->environment->name),
                                  loka_bool(entity->is_transient), record, loka_int(move->to)));
        LOKA_PUSH(node->ledger.flying.moves, *move);
        see_off(node, entity);
    }
    errands->moves.count = kept;
}

static void release(loka_node_t *node, uint32_t index)
{
    for (const resident_t *resident; (resident = node->servers[index].first);) {
        loka_entity_t *entity = entity_of(resident);
        if (entity->is_transient || resident->is_unfolded || resident->is_stale ||
            loka_entity_has_unsent(entity))
            node_fold(node, entity);
        node->migrations++;
        see_off(node, entity);
    }
    node_add_row(node, RELEASES, loka_int(index));
    node_set_server(node, index, SERVER_RELEASED);
    node->ledger.flying.has_departures = true;
}

static bool can_leave(const server_t *server)
{
    for (const resident_t *resident = server->first; resident; resident = resident->next)
        if (resident->unaccounted)
            return false;
    return true;
}

static void choose_leavers(loka_node_t *node)
{
    size_t count = surplus(node);
    /* Those that are not loaded yet cost nothing to pass on. */
    for (uint32_t i = LOKA_SERVERS; count && i--;) {
        if (node->servers[i].state == SERVER_WANTED) {
            release(node, i);
            count--;
        }
    }
    /* With no node to go to, all stop calling at once, or they would call those that have gone. */
    bool is_last = count && !loka_table_count_active(loka_courier_table(node->courier), LOKA_NODE);
    size_t leaving = 0;
    for (uint32_t i = LOKA_SERVERS; count && i--;)
        leaving += node->servers[i].state == SERVER_LEAVING ? node->servers[i].count : 0;
    for (uint32_t i = LOKA_SERVERS; count && (is_last || leaving < ENTITIES_LEAVING_MAX) && i--;) {
        if (node->servers[i].state == SERVER_SERVING) {
            node_set_server(node, i, SERVER_LEAVING);
            leaving += node->servers[i].count;
            count--;
        }
    }
}

void node_add_handovers(loka_node_t *node)
{
    add_moves(node);
    choose_leavers(node);
    size_t released = 0;
    for (uint32_t i = 0; i < LOKA_SERVERS && (node_count_servers(node, SERVER_LEAVING) ||
                                              node_count_servers(node, SERVER_WANTED));
         i++) {
        const server_t *server = &node->servers[i];
        if (server->state == SERVER_WANTED) {
            node_add_row(node, LOADS, loka_int(i));
        } else if (server->state == SERVER_LEAVING && released < ENTITIES_LEAVING_MAX &&
                   !node_commit_is_full(node) && can_leave(server)) {
            released += server->count;
            release(node, i);
        }
    }
}

/* Moves busy entities off a node whose load stays high.
 *
 * It cannot flap: it acts only on a load that has lasted, moves no more than would leave the other
 * node the lighter, and then waits for the figures to show the effect. */
#include "cluster/node_state.h"

enum { MOVES_MAX = 4096 };
static const double high_load = 0.7, least_gap = 0.3;
static const double lasting_s = 4, rest_s = 8;

static int by_heat(const void *a, const void *b)
{
    const resident_t *first = resident_of(*(loka_entity_t *const *)a);
    const resident_t *second = resident_of(*(loka_entity_t *const *)b);
    if (first->heat != second->heat)
        return first->heat > second->heat ? -1 : 1;
    return first->id < second->id ? -1 : 1;
}

static void shed(loka_node_t *node, uint32_t to, double fraction)
{
    LOKA_ARRAY(loka_entity_t *) busy = { 0 };
    double budget = 0;
    loka_entity_t *entity;
    LOKA_MAP_EACH (entity, &node->entities) {
        budget += resident_of(entity)->heat * fraction;
        if (resident_of(entity)->heat && !resident_of(entity)->is_migrating)
            LOKA_PUSH(busy, entity);
    }
    if (!busy.count)
        return;
    qsort(busy.items, busy.count, sizeof(void *), by_heat);
    size_t moved = 0;
    LOKA_EACH (candidate, busy) {
        /* A little over, so that one of two equal entities does go. */
        uint32_t heat = resident_of(*candidate)->heat;
        if (heat > 1.2 * budget || moved == MOVES_MAX)
            continue;
        budget -= heat;
        moved++;
        node_migrate(node, *candidate, to, 0);
    }
    free(busy.items);
    if (moved)
        loka_log_line(LOKA_LOG_INFO, "load is %.0f%%, so %zu entities move to node-%u",
                      100 * node->load, moved, to);
}

static void on_status(void *context, loka_value_t status, const loka_error_t *error)
{
    loka_node_t *node = context;
    if (error || node->phase != SERVING)
        return;
    loka_value_t members = loka_value_get(status, "members");
    uint32_t lightest = 0;
    double least = node->load - least_gap;
    LOKA_EACH (member, members) {
        double load = loka_value_number(loka_value_get(*member, "load"), 1);
        if (load < least && loka_value_equal(loka_value_get(*member, "kind"), loka_text("node")) &&
            loka_value_equal(loka_value_get(*member, "state"), loka_text("active"))) {
            least = load;
            lightest = (uint32_t)loka_value_int(loka_value_get(*member, "epoch"), 0);
        }
    }
    if (lightest && lightest != node->epoch)
        shed(node, lightest, (node->load - least) / 2 / node->load);
}

void node_balance(loka_node_t *node)
{
    double now_s = node->now.steady_s;
    if (node->load < high_load || now_s < node->balance_at_s || node->phase != SERVING) {
        node->hot_since_s = 0;
    } else if (node->hot_since_s == 0) {
        node->hot_since_s = now_s;
        loka_entity_t *entity;
        LOKA_MAP_EACH (entity, &node->entities)
            resident_of(entity)->heat = 0;
    } else if (now_s >= node->hot_since_s + lasting_s) {
        node->balance_at_s = now_s + rest_s;
        loka_courier_ask(node->courier, "/naming", "status", loka_void(), 1, on_status, node);
    }
}

/* A node's life: joining, the loop that drives its parts, and leaving. */
#include "base/random.h"
#include "cluster/node_state.h"

#include <math.h>

static const double chores_every_s = 0.25;
/* How long callers get to acknowledge the goodbye. One that is not polling finds it later. */
static const double goodbye_s = 0.5;
/* With no node left to run them, calls under way are not worth their full timeout. */
static const double last_calls_s = 0.5;

static void set_time(void *context, loka_time_t now)
{
    loka_node_t *node = context;
    node->now = now;
    loka_realm_set_time(node->realm, now);
    loka_desk_set_time(node->desk, now.steady_s);
    loka_courier_set_time(node->courier, now.steady_s);
}

static void on_request(void *context, uint64_t link, loka_slice_t batch)
{
    loka_node_t *node = context;
    /* Its first commit brings the catalogue; callers try again until then. */
    if (node->ledger.committed && node->phase != ENDED)
        loka_desk_receive(node->desk, link, batch);
}

static void on_answer(void *context, uint64_t link, loka_slice_t batch)
{
    loka_courier_receive(((loka_node_t *)context)->courier, link, batch);
}

static void on_frame(void *context, loka_slice_t frame)
{
    loka_follower_take_frame(((loka_node_t *)context)->follower, frame);
}

static void on_catalogue(void *context, uint64_t version)
{
    loka_node_t *node = context;
    if (version > node->catalogue)
        node_want_commit(node);
}

static bool find_local(void *context, const char *name, loka_address_t *out)
{
    const loka_entity_t *entity = loka_names_get(&((loka_node_t *)context)->names, name);
    if (entity) {
        const resident_t *resident = resident_of(entity);
        *out = (loka_address_t){ resident->id, resident->placement, resident->server };
    }
    return entity;
}

/* One that is newer than all in the table has only just joined. */
static bool has_died(void *context, uint32_t epoch)
{
    const loka_node_t *node = context;
    if (epoch > node->newest_epoch)
        return false;
    const loka_member_t *member = loka_table_member(loka_courier_table(node->courier), epoch);
    return !member || member->state == LOKA_DEAD;
}

static void deliver_local(void *context, const loka_message_t *call)
{
    loka_node_t *node = context;
    node->cause = call->needs;
    node_take_call(node, &call->request);
    node->cause = 0;
}

/* Each pass follows the pointers that the one before it has fetched. */
static void expect_local(void *context, const uint64_t *ids, size_t count)
{
    const loka_node_t *node = context;
    for (size_t i = 0; i < count; i++)
        loka_map_prefetch(&node->entities, ids[i]);
    for (size_t i = 0; i < count; i++) {
        const loka_entity_t *entity = node_find(node, ids[i]);
        __builtin_prefetch(entity);
        if (entity)
            __builtin_prefetch(resident_of(entity) + 1);
    }
    for (size_t i = 0; i < count; i++) {
        const loka_entity_t *entity = node_find(node, ids[i]);
        if (entity) {
            __builtin_prefetch(entity->state);
            __builtin_prefetch(entity->business);
        }
    }
}

void node_end(loka_node_t *node, bool is_clean)
{
    node->phase = ENDED;
    node->options.on_end(node->options.context, is_clean);
}

static bool is_empty(const loka_node_t *node)
{
    const ledger_t *ledger = &node->ledger;
    return node_count_servers(node, SERVER_ABSENT) == LOKA_SERVERS && !node->parked_count &&
           !ledger->errands.births.count && !ledger->flying.births.count &&
           !ledger->errands.outbox.count && !ledger->flying.outbox.count && !node->answers.count;
}

/* It stays to pass on the results and answers that its former entities still wait for. */
static void go_on_leaving(loka_node_t *node)
{
    bool is_last = !loka_table_count_active(loka_courier_table(node->courier), LOKA_NODE);
    if (is_last)
        node_recall(node);
    if (!is_empty(node)) {
        node->empty_since_s = node->now.steady_s;
        return;
    }
    if ((node->deferred.count || node->asking || loka_courier_in_flight(node->courier)) &&
        !(is_last && node->now.steady_s > node->empty_since_s + last_calls_s))
        return;
    LOKA_EACH (origin, node->drainers)
        loka_desk_reply_value(node->desk, *origin, loka_void());
    loka_desk_close(node->desk);
    node->phase = CLOSING;
    node->phase_since_s = node->now.steady_s;
}

static void go_on_closing(loka_node_t *node)
{
    if (loka_desk_is_settled(node->desk) || node->now.steady_s > node->phase_since_s + goodbye_s) {
        node->ledger.is_last = true;
        node_want_commit(node);
    }
}

static void do_chores(loka_node_t *node)
{
    node->chores_at_s = node->now.steady_s + chores_every_s;
    node->parked_may_move = true;
    node_expire_deferred(node);
    node_tend_jobs(node);
    node_unload_retired(node);
    node_drop_unused_senses(node);
    node_balance(node);
}

static double run(void *context)
{
    loka_node_t *node = context;
    double now_s = node->now.steady_s;
    if (node->phase == ENDED)
        return INFINITY;
    if (node->phase == JOINING)
        return node_run_ledger(node);
    if (now_s >= node->chores_at_s)
        do_chores(node);

    /* Each part may give work to those after it, and the last few lines catch the rest. */
    double next_s = fmin(node->chores_at_s, loka_follower_run(node->follower, now_s));
    if (node->parked_may_move)
        node_resume_parked(node);
    loka_realm_run_timers(node->realm);
    loka_queue_t answers = loka_queue_take(&node->answers);
    node_release(node, &answers);
    next_s = fmin(next_s, loka_courier_run(node->courier));
    if (node->phase == LEAVING)
        go_on_leaving(node);
    if (node->phase == CLOSING)
        go_on_closing(node);
    next_s = fmin(next_s, node_run_ledger(node));
    next_s = fmin(next_s, node_run_publisher(node));
    next_s = fmin(next_s, node_run_taps(node));
    next_s = fmin(next_s, loka_desk_run(node->desk));
    next_s = fmin(next_s, loka_realm_next_timer(node->realm));
    bool has_more =
        node->answers.count || node->parked_may_move || loka_courier_has_more(node->courier);
    return has_more ? now_s : next_s;
}

loka_node_t *loka_node_new(const loka_node_options_t *options)
{
    loka_node_t *node = LOKA_NEW(loka_node_t);
    node->options = *options;
    if (!options->journal_bytes)
        node->options.journal_bytes = 16 << 20;
    node->machine = (loka_machine_t){ node,      set_time, on_request,
                                      on_answer, on_frame, node_on_subscription,
                                      run };
    node->ledger.open = 1;
    node->server_counts[SERVER_ABSENT] = LOKA_SERVERS;
    node->result_hash = loka_word("loka.result").hash;
    uint64_t *seed = &node->options.seed;
    node->realm = loka_realm_new(&(loka_realm_options_t){
        .stock = options->stock,
        .pool = &node->pool,
        .seed = loka_random_next(seed),
        .own_size = sizeof(resident_t),
        .activity = options->activity,
        .context = node,
        .on_turn = node_on_turn,
        .has_room = node_has_room,
        .backlog = node_backlog,
    });
    node->desk = loka_desk_new(&(loka_desk_options_t){
        options->network, loka_random_next(seed), node, node_take_call, .has_died = has_died });
    node->courier = loka_courier_new(&(loka_courier_options_t){
        .network = options->network,
        .pool = &node->pool,
        .seed = loka_random_next(seed),
        .naming = options->naming,
        .context = node,
        .on_outcome = node_on_outcome,
        .on_accounted = node_on_accounted,
        .on_table = node_follow_table,
        .on_catalogue = on_catalogue,
        .find_local = find_local,
        .deliver_local = deliver_local,
        .expect_local = expect_local,
    });
    node->follower = loka_follower_new(
        &(loka_follower_options_t){ options->network, node->courier, node, node_on_mirror_ready });
    return node;
}

void loka_node_destroy(loka_node_t **handle)
{
    loka_node_t *node = *handle;
    if (!node)
        return;
    node->phase = ENDED;
    loka_courier_destroy(&node->courier);
    loka_follower_destroy(&node->follower);
    loka_desk_destroy(&node->desk);
    node_free_publisher(node);
    node_free_taps(node);
    node_free_calls(node);
    node_free_ledger(node);
    loka_realm_destroy(&node->realm);
    node_free_modules(node);

    void *sensed;
    LOKA_NAMES_EACH (sensed, &node->sensed)
        free(sensed);
    loka_names_free(&node->sensed);
    loka_map_free(&node->entities);
    loka_names_free(&node->names);
    free(node->drainers.items);
    free(node->jobs.items);
    loka_arena_free(&node->arena);
    loka_arena_free(&node->news);
    loka_buffer_free(&node->packed);
    loka_pool_free(&node->pool);
    free(node);
    *handle = NULL;
}

const loka_machine_t *loka_node_machine(const loka_node_t *node)
{
    return &node->machine;
}

loka_courier_t *loka_node_courier(const loka_node_t *node)
{
    return node->courier;
}

uint32_t loka_node_epoch(const loka_node_t *node)
{
    return node->epoch;
}

void loka_node_set_load(loka_node_t *node, double load)
{
    node->load = (node->load + load) / 2;
}

void loka_node_leave(loka_node_t *node)
{
    if (node->phase == JOINING && !node->ledger.is_in_flight)
        node_end(node, true);
    node->wants_to_leave = true;
    node_want_commit(node);
}

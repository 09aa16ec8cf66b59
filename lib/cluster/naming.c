/* A naming instance's life, and its line to Redis. */
#include "cluster/naming_state.h"

#include <math.h>

/* It holds nothing that is worth waiting for a Redis that does not answer. */
static const double leave_within_s = 1, goodbye_s = 0.3;

void naming_query(loka_naming_t *naming, const char *function, loka_value_t request,
                  loka_slice_t extra, query_t query)
{
    query_t *own = loka_heap_copy(&query, sizeof query);
    *(naming->first_query ? &naming->last_query->next : &naming->first_query) = own;
    naming->last_query = own;
    naming->query_count++;

    loka_buffer_t packed = { 0 };
    loka_pack(&packed, request);
    const loka_store_t *store = naming->options.store;
    store->call(store->context, function, (loka_slice_t[]){ loka_buffer_slice(&packed), extra },
                extra.size ? 2 : 1);
    loka_buffer_free(&packed);
}

void naming_bounce(loka_naming_t *naming, query_t *query)
{
    loka_desk_reply(naming->desk, query->origin, LOKA_MOVED, (loka_slice_t){ 0 });
}

static void drop_first_query(loka_naming_t *naming)
{
    query_t *query = naming->first_query;
    naming->first_query = query->next;
    naming->query_count--;
    loka_queue_free(&naming->pool, &query->calls);
    free(query);
}

void loka_naming_take_stored(void *context, loka_slice_t bytes, const char *fault)
{
    loka_naming_t *naming = context;
    query_t *query = naming->first_query;
    loka_value_t reply;
    loka_arena_reset(&naming->arena);
    bool is_answered = !fault && loka_unpack_own(&naming->arena, bytes, &reply, NULL) == LOKA_OK;
    if (is_answered && query->on_reply)
        query->on_reply(naming, query, reply);
    else if (!is_answered && query->on_fault)
        query->on_fault(naming, query);
    drop_first_query(naming);
}

static void set_time(void *context, loka_time_t now)
{
    loka_naming_t *naming = context;
    naming->now_s = now.steady_s;
    loka_desk_set_time(naming->desk, now.steady_s);
}

static void on_request(void *context, uint64_t link, loka_slice_t batch)
{
    loka_desk_receive(((loka_naming_t *)context)->desk, link, batch);
}

static void go_on_leaving(loka_naming_t *naming)
{
    if (!naming->first_query && !naming->has_left) {
        naming->has_left = true;
        naming->leave_by_s = naming->now_s + goodbye_s;
        /* Those that wait here ask another instance. A `define` does no harm twice. */
        loka_desk_close(naming->desk);
        naming_query(naming, "leave", loka_int(naming->epoch), (loka_slice_t){ 0 }, (query_t){ 0 });
    }
    bool is_done = naming->has_left && !naming->first_query && loka_desk_is_settled(naming->desk);
    if (!naming->has_ended && (is_done || naming->now_s >= naming->leave_by_s)) {
        naming->has_ended = true;
        naming->options.on_end(naming->options.context);
    }
}

static double run(void *context)
{
    loka_naming_t *naming = context;
    double next_s = naming->leave_by_s;
    naming_send_lookups(naming);
    if (naming->is_leaving)
        go_on_leaving(naming);
    else
        next_s = naming_run_members(naming);
    return fmin(naming->has_ended ? INFINITY : next_s, loka_desk_run(naming->desk));
}

loka_naming_t *loka_naming_new(const loka_naming_options_t *options)
{
    loka_naming_t *naming = LOKA_NEW(loka_naming_t);
    naming->options = *options;
    if (options->lease_s == 0)
        naming->options.lease_s = 3;
    naming->machine = (loka_machine_t){ naming, set_time, on_request, .run = run };
    naming->desk = loka_desk_new(
        &(loka_desk_options_t){ options->network, options->seed, naming, naming_take_call });
    return naming;
}

void loka_naming_destroy(loka_naming_t **handle)
{
    loka_naming_t *naming = *handle;
    if (!naming)
        return;
    while (naming->first_query)
        drop_first_query(naming);
    naming_forget_addresses(naming);
    naming_free_members(naming);
    loka_desk_destroy(&naming->desk);
    loka_queue_free(&naming->pool, &naming->lookups);
    loka_pool_free(&naming->pool);
    loka_arena_free(&naming->arena);
    loka_buffer_free(&naming->packed);
    free(naming->waiters.items);
    free(naming);
    *handle = NULL;
}

const loka_machine_t *loka_naming_machine(const loka_naming_t *naming)
{
    return &naming->machine;
}

void loka_naming_leave(loka_naming_t *naming)
{
    if (!naming->is_leaving)
        naming->leave_by_s = naming->now_s + leave_within_s;
    naming->is_leaving = true;
}

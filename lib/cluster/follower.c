#include "cluster/follower.h"

#include "base/log.h"
#include "base/map.h"
#include "mirror/mirror.h"
#include "value/pack.h"

#include <assert.h>
#include <math.h>

static const double snapshot_timeout_s = 5;

typedef struct {
    uint32_t node;
    char *endpoint;
    double may_redial_at_s;
} publisher_t;

typedef LOKA_ARRAY(publisher_t) publishers_t;

typedef struct {
    loka_follower_t *follower;
    char *environment, *topic;
    loka_mirror_t *mirror; /* NULL once it has ended, while its calls have not. */
    size_t users, open_calls;
} interest_t;

typedef struct {
    interest_t *interest;
    uint32_t node;
} snapshot_call_t;

struct loka_follower {
    loka_follower_options_t options;
    LOKA_ARRAY(interest_t *) interests;
    loka_names_t by_environment;
    publishers_t publishers; /* Followed while there is any interest. */
    bool has_table, is_whole;
    uint64_t table_version, greatest_placement;
    loka_arena_t arena;
    double now_s;
};

loka_follower_t *loka_follower_new(const loka_follower_options_t *options)
{
    loka_follower_t *follower = LOKA_NEW(loka_follower_t);
    follower->options = *options;
    return follower;
}

static void free_when_done(interest_t *interest)
{
    if (interest->mirror || interest->open_calls)
        return;
    free(interest->environment);
    free(interest->topic);
    free(interest);
}

static void end_interest(interest_t *interest)
{
    loka_mirror_destroy(&interest->mirror);
    free_when_done(interest);
}

static void free_publishers(publishers_t *publishers)
{
    LOKA_EACH (publisher, *publishers)
        free(publisher->endpoint);
    free(publishers->items);
}

void loka_follower_destroy(loka_follower_t **follower)
{
    loka_follower_t *self = *follower;
    if (!self)
        return;
    LOKA_EACH (interest, self->interests)
        end_interest(*interest);
    free(self->interests.items);
    loka_names_free(&self->by_environment);
    free_publishers(&self->publishers);
    loka_arena_free(&self->arena);
    free(self);
    *follower = NULL;
}

/* ---- Publishers ---- */

static void follow(const loka_follower_t *follower, const char *endpoint, bool wanted)
{
    follower->options.network->follow(follower->options.network->context, endpoint, wanted);
}

static void follow_all(const loka_follower_t *follower, bool wanted)
{
    LOKA_EACH (publisher, follower->publishers)
        follow(follower, publisher->endpoint, wanted);
}

static publisher_t *find_publisher(const publishers_t *publishers, uint32_t node)
{
    LOKA_EACH (publisher, *publishers)
        if (publisher->node == node)
            return publisher;
    return NULL;
}

static bool has_endpoint(const publishers_t *publishers, const char *endpoint)
{
    LOKA_EACH (publisher, *publishers)
        if (strcmp(publisher->endpoint, endpoint) == 0)
            return true;
    return false;
}

static void follow_changes(const loka_follower_t *follower, const publishers_t *before)
{
    /* A node that starts again may have its old endpoint. */
    LOKA_EACH (publisher, *before)
        if (!has_endpoint(&follower->publishers, publisher->endpoint))
            follow(follower, publisher->endpoint, false);
    LOKA_EACH (publisher, follower->publishers)
        if (!find_publisher(before, publisher->node))
            follow(follower, publisher->endpoint, true);
}

static void give_roster(const loka_follower_t *follower, loka_mirror_t *mirror)
{
    LOKA_ARRAY(uint32_t) nodes = { 0 };
    LOKA_EACH (publisher, follower->publishers)
        LOKA_PUSH(nodes, publisher->node);
    loka_mirror_set_roster(mirror, &(loka_roster_t){ nodes.items, nodes.count, follower->is_whole,
                                                     follower->greatest_placement });
    free(nodes.items);
}

void loka_follower_set_table(loka_follower_t *follower, const loka_table_t *table)
{
    if (follower->has_table && follower->table_version == table->version)
        return;
    follower->has_table = true;
    follower->table_version = table->version;
    follower->is_whole = table->is_whole;
    follower->greatest_placement = table->greatest_placement;

    publishers_t before = follower->publishers;
    follower->publishers = (publishers_t){ 0 };
    LOKA_EACH (member, table->members)
        if (member->kind == LOKA_NODE && member->state != LOKA_DEAD)
            LOKA_PUSH(follower->publishers,
                      (publisher_t){ member->epoch, loka_heap_text(member->stream) });
    if (follower->interests.count)
        follow_changes(follower, &before);
    free_publishers(&before);

    LOKA_EACH (interest, follower->interests)
        give_roster(follower, (*interest)->mirror);
}

/* ---- What mirrors ask for ---- */

static void on_snapshot(void *context, loka_value_t result, const loka_error_t *error)
{
    snapshot_call_t call = *(snapshot_call_t *)context;
    interest_t *interest = call.interest;
    free(context);
    interest->open_calls--;
    if (!interest->mirror) {
        free_when_done(interest);
        return;
    }

    if (error)
        loka_log_line(LOKA_LOG_DEBUG, "no snapshot of %s from node-%u: %s", interest->environment,
                      call.node, error->message);
    loka_arena_t arena = { 0 };
    loka_mirror_take_snapshot(interest->mirror, call.node,
                              error ? NULL : loka_frame_decode(&arena, loka_value_slice(result)));
    loka_arena_free(&arena);
}

static void ask(void *context, uint32_t node)
{
    interest_t *interest = context;
    snapshot_call_t call = { interest, node };
    char *target = loka_heap_format("/node-%u", node);
    interest->open_calls++;
    loka_courier_ask(interest->follower->options.courier, target, "snapshot",
                     LOKA_LIST_OF(loka_text(interest->environment)), snapshot_timeout_s,
                     on_snapshot, loka_heap_copy(&call, sizeof call));
    free(target);
}

/* The connection may be dead for good. All mirrors notice that, and one new connection will do. */
static void on_silence(void *context, uint32_t node)
{
    loka_follower_t *follower = ((interest_t *)context)->follower;
    publisher_t *publisher = find_publisher(&follower->publishers, node);
    if (follower->now_s < publisher->may_redial_at_s)
        return;
    publisher->may_redial_at_s = follower->now_s + LOKA_MIRROR_SILENCE_S;
    follow(follower, publisher->endpoint, true);
}

/* ---- Environments ---- */

static void subscribe(const interest_t *interest, bool wanted)
{
    const loka_network_t *network = interest->follower->options.network;
    network->subscribe(network->context, interest->topic, wanted);
}

void loka_follower_open(loka_follower_t *follower, const char *environment)
{
    interest_t *interest = loka_names_get(&follower->by_environment, environment);
    if (interest) {
        interest->users++;
        return;
    }

    interest = LOKA_NEW(interest_t);
    *interest = (interest_t){
        .follower = follower,
        .environment = loka_heap_text(environment),
        .topic = loka_heap_format("%s/", environment),
        .mirror = loka_mirror_new(&(loka_mirror_options_t){ interest, ask, on_silence }),
        .users = 1,
    };
    if (!follower->interests.count)
        follow_all(follower, true);
    LOKA_PUSH(follower->interests, interest);
    loka_names_put(&follower->by_environment, interest->environment, interest);
    subscribe(interest, true);
    give_roster(follower, interest->mirror);
}

void loka_follower_close(loka_follower_t *follower, const char *environment)
{
    interest_t *interest = loka_names_get(&follower->by_environment, environment);
    assert(interest && interest->users);
    interest->users--;
}

static void drop_unused(loka_follower_t *follower)
{
    size_t kept = 0;
    LOKA_EACH (interest, follower->interests) {
        if ((*interest)->users) {
            follower->interests.items[kept++] = *interest;
            continue;
        }
        subscribe(*interest, false);
        loka_names_remove(&follower->by_environment, (*interest)->environment);
        end_interest(*interest);
    }
    if (follower->interests.count && !kept)
        follow_all(follower, false);
    follower->interests.count = kept;
}

void loka_follower_take_frame(loka_follower_t *follower, loka_slice_t frame)
{
    const Loka__V1__Frame *decoded = loka_frame_decode(&follower->arena, frame);
    const interest_t *interest =
        decoded ? loka_names_get(&follower->by_environment, decoded->environment) : NULL;
    if (interest)
        loka_mirror_take_frame(interest->mirror, decoded);
    else if (!decoded)
        loka_log_line(LOKA_LOG_WARNING, "a node published a malformed frame of %zu bytes",
                      frame.size);
    loka_arena_reset(&follower->arena);
}

double loka_follower_run(loka_follower_t *follower, double now_s)
{
    follower->now_s = now_s;
    drop_unused(follower);

    double due_s = INFINITY;
    /* By index, since `on_ready` may add more. */
    for (size_t i = 0; i < follower->interests.count; i++) {
        interest_t *interest = follower->interests.items[i];
        bool was_ready = loka_mirror_is_ready(interest->mirror);
        due_s = fmin(due_s, loka_mirror_run(interest->mirror, now_s));
        if (!was_ready && loka_mirror_is_ready(interest->mirror) && interest->users &&
            follower->options.on_ready)
            follower->options.on_ready(follower->options.context, interest->environment);
    }
    return due_s;
}

static loka_mirror_t *find_mirror(const loka_follower_t *follower, const char *environment)
{
    const interest_t *interest = loka_names_get(&follower->by_environment, environment);
    return interest && interest->users ? interest->mirror : NULL;
}

bool loka_follower_is_ready(const loka_follower_t *follower, const char *environment)
{
    const loka_mirror_t *mirror = find_mirror(follower, environment);
    return mirror && loka_mirror_is_ready(mirror);
}

bool loka_follower_is_settled(const loka_follower_t *follower, const char *environment)
{
    const loka_mirror_t *mirror = find_mirror(follower, environment);
    return mirror && loka_mirror_is_settled(mirror);
}

loka_replica_t *loka_follower_replica(const loka_follower_t *follower, const char *environment)
{
    const loka_mirror_t *mirror = find_mirror(follower, environment);
    return mirror ? loka_mirror_replica(mirror) : NULL;
}

const loka_senses_t *loka_follower_senses(const loka_follower_t *follower, const char *environment)
{
    loka_replica_t *replica = loka_follower_replica(follower, environment);
    return replica ? loka_replica_senses(replica) : NULL;
}

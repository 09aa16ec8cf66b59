/* The courier's links: dialling, noticing silence, and what becomes of calls when a link ends. */
#include "base/random.h"
#include "delivery/courier_state.h"

#include <math.h>

static const double hello_every_s = 0.25, ping_every_s = 0.5;
static const double silent_after_s = 1; /* From then on, new calls wait rather than risk it. */
static const double stale_after_s = 5;  /* A link that was idle this long is tried before use. */
/* ZeroMQ never reconnects after a protocol error, nor notices a cable that was pulled. */
static const double first_redial_s = 2, last_redial_s = 8;
/* A node's last replies may arrive just after the table that no longer has it. */
static const double last_words_s = 0.3;

static peer_t *add_peer(loka_courier_t *courier, const char *endpoint, uint32_t epoch)
{
    peer_t *peer = LOKA_NEW(peer_t);
    *peer = (peer_t){ courier, loka_heap_text(endpoint), epoch };
    LOKA_PUSH(courier->peers, peer);
    if (epoch)
        loka_map_put(&courier->members, epoch, peer);
    return peer;
}

void loka_peers_start(loka_courier_t *courier)
{
    const char *const bridge[] = { courier->options.bridge, NULL };
    for (const char *const *seed = *bridge ? bridge : courier->options.naming; *seed; seed++)
        add_peer(courier, *seed, 0)->is_seed = true;
}

static void enter(peer_t *peer, peer_state_t state)
{
    peer->state = state;
    peer->since_s = peer->courier->now_s;
}

static void expect_answer(peer_t *peer)
{
    if (peer->waiting_since_s != 0)
        return;
    peer->waiting_since_s = peer->courier->now_s;
    peer->redial_after_s = first_redial_s;
    peer->redial_at_s = peer->courier->now_s + first_redial_s;
}

static void prompt(peer_t *peer)
{
    expect_answer(peer);
    peer->pinged_at_s = peer->courier->now_s;
    loka_link_signal(&peer->link, peer->state == PEER_DIALLING ? LOKA__V1__SIGNAL__SIGNAL_HELLO
                                                               : LOKA__V1__SIGNAL__SIGNAL_PING);
}

static void dial(peer_t *peer)
{
    const loka_network_t *network = peer->courier->options.network;
    uint64_t id = loka_random_next(&peer->courier->options.seed) | UINT64_C(1) << 63;
    loka_link_open(&peer->link, id, network->send, network->context);
    peer->link.node = peer->courier->self.epoch;
    network->dial(network->context, id, peer->endpoint);
    enter(peer, PEER_DIALLING);
    prompt(peer);
}

static void hang_up(peer_t *peer)
{
    const loka_network_t *network = peer->courier->options.network;
    if (peer->state == PEER_IDLE)
        return;
    network->hang_up(network->context, peer->link.id);
    loka_link_close(&peer->link);
    peer->waiting_since_s = 0;
    enter(peer, PEER_IDLE);
}

static bool is_silent(const peer_t *peer)
{
    return peer->waiting_since_s != 0 &&
           peer->courier->now_s - peer->waiting_since_s > silent_after_s;
}

static bool make_ready(peer_t *peer)
{
    if (peer->gone_at_s != 0)
        return false;
    if (peer->state == PEER_IDLE)
        dial(peer);
    if (peer->state != PEER_OPEN)
        return false;
    if (peer->courier->now_s - peer->heard_at_s < stale_after_s)
        return !is_silent(peer);
    if (peer->waiting_since_s == 0)
        prompt(peer);
    return false;
}

static peer_t *peer_of_member(loka_courier_t *courier, uint32_t epoch)
{
    if (epoch && epoch == courier->self.epoch)
        return &courier->self;
    peer_t *peer = loka_map_get(&courier->members, epoch);
    const loka_member_t *member = peer ? NULL : loka_table_member(courier->table, epoch);
    return member && member->state != LOKA_DEAD ? add_peer(courier, member->calls, epoch) : peer;
}

peer_t *loka_peer_for_member(loka_courier_t *courier, uint32_t epoch)
{
    peer_t *peer = peer_of_member(courier, epoch);
    return peer && (peer == &courier->self || make_ready(peer)) ? peer : NULL;
}

/* Rendezvous hashing: a name keeps its naming instance, and so that one's cache, while it is up. */
peer_t *loka_peer_for_key(loka_courier_t *courier, loka_slice_t key)
{
    peer_t *best = NULL;
    uint64_t best_score = 0;
    LOKA_EACH (peer, courier->peers) {
        if ((*peer)->epoch || !make_ready(*peer))
            continue;
        if (courier->options.bridge)
            return *peer;
        uint64_t state = loka_hash(loka_slice_of((*peer)->endpoint)) ^ loka_hash(key);
        uint64_t score = loka_random_next(&state);
        if (score >= best_score) {
            best = *peer;
            best_score = score;
        }
    }
    return best;
}

peer_t *loka_peer_with_most_room(loka_courier_t *courier)
{
    peer_t *best = NULL;
    double best_burden = INFINITY;
    bool is_early = false;
    LOKA_EACH (member, courier->table->members) {
        if (member->kind != LOKA_NODE || member->state != LOKA_ACTIVE)
            continue;
        peer_t *peer = peer_of_member(courier, member->epoch);
        if (!loka_peer_for_member(courier, member->epoch)) {
            /* Or else the first node to answer would get everything. */
            is_early |= peer->waiting_since_s > courier->now_s - hello_every_s;
            continue;
        }
        /* A node that is short of CPU counts as up to twice as full. */
        double burden = (double)(member->entities + peer->created) *
                            (member->load > 0.5 ? 2 * member->load : 1) +
                        loka_random_fraction(&courier->options.seed);
        if (burden < best_burden) {
            best = peer;
            best_burden = burden;
        }
    }
    return is_early ? NULL : best;
}

void loka_peer_send(peer_t *peer, const loka_message_t *call)
{
    loka_courier_t *courier = peer->courier;
    peer->flights++;
    if (peer == &courier->self) {
        LOKA_PUSH(courier->local_calls, call->request.origin.id);
        return;
    }
    if (call->request.address.entity)
        courier->sent_bytes += call->request.method.size + call->request.arguments.size;
    loka_batch_add_call(peer->link.writer, &call->request, courier->options.bridge != NULL);
    if (loka_batch_is_full(peer->link.writer))
        loka_link_flush(&peer->link, LOKA__V1__SIGNAL__SIGNAL_NONE, courier->now_s);
}

typedef enum { LOOKUPS_LOST, ALL_LOST, NONE_RAN } fate_t;

/* The peer must not be ready, so that nothing joins these calls meanwhile. */
static void end_flights(peer_t *peer, fate_t fate)
{
    loka_courier_t *courier = peer->courier;
    for (size_t i = 0; peer->flights && i < courier->flights.count; i++) {
        const flight_t *flight = &courier->flights.items[i];
        if (flight->peer != peer || (fate == LOOKUPS_LOST && !flight->is_lookup))
            continue;
        if (fate == NONE_RAN && flight->route)
            loka_route_return(flight->route, flight->call, false);
        else
            loka_flight_fail(
                courier, flight->call, LOKA_UNKNOWN,
                "the process that served %s has gone; the call may or may not have run",
                flight->call->request.target);
    }
    courier->stalled_may_move |= fate != LOOKUPS_LOST;
}

static void take_welcome(peer_t *peer, const Loka__V1__Batch *batch)
{
    loka_courier_t *courier = peer->courier;
    peer->other_version = batch->version == LOKA_WIRE_VERSION ? 0 : batch->version;
    if (!batch->session)
        return;
    peer->link.session = batch->session;
    peer->heard_at_s = courier->now_s;
    peer->waiting_since_s = 0;
    enter(peer, PEER_OPEN);
    courier->stalled_may_move = true;
}

static void take_frame(void *peer, loka_slice_t frame)
{
    const loka_courier_options_t *options = &((peer_t *)peer)->courier->options;
    if (options->on_frame)
        options->on_frame(options->context, frame);
}

static void take_batch(peer_t *peer, const Loka__V1__Batch *batch)
{
    loka_courier_t *courier = peer->courier;
    if (batch->signal == LOKA__V1__SIGNAL__SIGNAL_RESET) {
        hang_up(peer);
        end_flights(peer, ALL_LOST);
        return;
    }
    courier->stalled_may_move |=
        is_silent(peer) || courier->now_s - peer->heard_at_s >= stale_after_s;
    peer->heard_at_s = courier->now_s;
    peer->waiting_since_s = 0;
    if (!loka_link_receive(&peer->link, batch, true, courier->now_s))
        return;
    if (batch->signal == LOKA__V1__SIGNAL__SIGNAL_GOODBYE)
        enter(peer, PEER_LEFT);
    loka_batch_read(
        &courier->arena, batch, peer->link.id,
        &(loka_batch_reader_t){ peer, .on_reply = loka_flight_reply, .on_frame = take_frame });
    if (peer->state == PEER_LEFT)
        end_flights(peer, NONE_RAN);
}

void loka_courier_receive(loka_courier_t *courier, uint64_t link, loka_slice_t bytes)
{
    peer_t *peer = NULL;
    LOKA_EACH (candidate, courier->peers)
        if ((*candidate)->state != PEER_IDLE && (*candidate)->link.id == link)
            peer = *candidate;
    loka_arena_reset(&courier->arena);
    const Loka__V1__Batch *batch = peer ? loka_batch_decode(&courier->arena, bytes) : NULL;
    if (!batch)
        return;
    if (peer->state == PEER_DIALLING && batch->signal == LOKA__V1__SIGNAL__SIGNAL_WELCOME)
        take_welcome(peer, batch);
    else if (peer->state != PEER_DIALLING && batch->session == peer->link.session)
        take_batch(peer, batch);
}

static bool table_has(const loka_table_t *table, const peer_t *peer)
{
    LOKA_EACH (member, table->members)
        if (member->state != LOKA_DEAD &&
            (peer->epoch ? member->epoch == peer->epoch
                         : member->kind == LOKA_NAMING && !strcmp(member->calls, peer->endpoint)))
            return true;
    return false;
}

void loka_peers_follow_table(loka_courier_t *courier)
{
    courier->self.created = 0;
    LOKA_EACH (slot, courier->peers) {
        peer_t *peer = *slot;
        peer->created = 0;
        if (peer->is_seed || table_has(courier->table, peer))
            peer->gone_at_s = 0;
        else if (peer->gone_at_s == 0)
            peer->gone_at_s = courier->now_s;
    }
    LOKA_EACH (member, courier->table->members) {
        bool is_new = member->kind == LOKA_NAMING && member->state != LOKA_DEAD;
        LOKA_EACH (peer, courier->peers)
            is_new &= (*peer)->epoch || strcmp((*peer)->endpoint, member->calls) != 0;
        if (is_new)
            add_peer(courier, member->calls, 0);
    }
}

static void redial(peer_t *peer)
{
    const loka_network_t *network = peer->courier->options.network;
    peer->redial_after_s = fmin(2 * peer->redial_after_s, last_redial_s);
    peer->redial_at_s = peer->courier->now_s + peer->redial_after_s;
    network->dial(network->context, peer->link.id, peer->endpoint);
}

static double keep_alive(peer_t *peer)
{
    double now_s = peer->courier->now_s;
    /* A client of a bridge may only be listening, and must still not be forgotten. */
    if (!peer->flights && peer->waiting_since_s == 0 && !peer->courier->options.bridge)
        return INFINITY;
    if (peer->waiting_since_s != 0 &&
        now_s >= peer->redial_at_s + (double)peer->link.backlog_bytes / LOKA_SLOWEST_BYTES_PER_S)
        redial(peer);
    double every_s = peer->state == PEER_DIALLING ? hello_every_s : ping_every_s;
    if (now_s >= fmax(peer->pinged_at_s, peer->heard_at_s) + every_s) {
        if (is_silent(peer) && !peer->epoch)
            end_flights(peer, LOOKUPS_LOST);
        prompt(peer);
    }
    return fmax(peer->pinged_at_s, peer->heard_at_s) + every_s;
}

static double run_peer(peer_t *peer)
{
    double now_s = peer->courier->now_s, next_s = INFINITY;
    if (peer->state == PEER_LEFT && now_s >= peer->since_s + last_words_s) {
        hang_up(peer);
        peer->courier->stalled_may_move = true;
    }
    if (peer->state == PEER_IDLE)
        return next_s;
    next_s = peer->state == PEER_LEFT ? peer->since_s + last_words_s : keep_alive(peer);
    return fmin(next_s, loka_link_run(&peer->link, now_s));
}

static void free_peer(peer_t *peer)
{
    free(peer->endpoint);
    free(peer);
}

static void remove_peer(loka_courier_t *courier, size_t index)
{
    peer_t *peer = courier->peers.items[index];
    hang_up(peer);
    end_flights(peer, ALL_LOST);
    courier->peers.items[index] = courier->peers.items[--courier->peers.count];
    loka_map_remove(&courier->members, peer->epoch);
    free_peer(peer);
}

double loka_peers_run(loka_courier_t *courier)
{
    double next_s = INFINITY;
    for (size_t i = courier->peers.count; i--;) {
        const peer_t *peer = courier->peers.items[i];
        if (peer->gone_at_s != 0 && courier->now_s >= peer->gone_at_s + last_words_s)
            remove_peer(courier, i);
        else if (peer->gone_at_s != 0)
            next_s = fmin(next_s, peer->gone_at_s + last_words_s);
    }
    for (size_t i = 0; i < courier->peers.count; i++)
        next_s = fmin(next_s, run_peer(courier->peers.items[i]));
    return next_s;
}

void loka_peers_free(loka_courier_t *courier)
{
    LOKA_EACH (peer, courier->peers) {
        if ((*peer)->state == PEER_OPEN)
            loka_link_signal(&(*peer)->link, LOKA__V1__SIGNAL__SIGNAL_RESET);
        hang_up(*peer);
        free_peer(*peer);
    }
    free(courier->peers.items);
    loka_map_free(&courier->members);
}

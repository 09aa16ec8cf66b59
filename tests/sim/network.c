/* The ports of delivery/port.h, over wires that delay and lose, and a Redis that can be out of
 * reach. */
#include "history.h"

#include "base/log.h"

#include <math.h>
#include <stdio.h>

typedef enum { REQUEST, ANSWER, FRAME, STORE_CALL, STORE_REPLY, STORE_FAULT } kind_t;

struct happening {
    double at_s;
    uint64_t order, link;
    kind_t kind;
    int from, to;
    uint32_t life; /* Of the receiver. */
    bool is_unanswered;
    const char *function;
    size_t size, first_size, count;
    uint8_t bytes[];
};

typedef struct {
    int caller, callee;
    uint32_t life;
} link_t;

static bool is_before(const happening_t *a, const happening_t *b)
{
    return a->at_s < b->at_s || (a->at_s == b->at_s && a->order < b->order);
}

/* The future is sorted with the next at its end; little is ever under way. */
static void schedule(sim_t *sim, happening_t *happening)
{
    LOKA_PUSH(sim->future, happening);
    happening_t **at = &sim->future.items[sim->future.count - 1];
    for (; at > sim->future.items && is_before(at[-1], happening); at--)
        at[0] = at[-1];
    *at = happening;
}

static happening_t *make(sim_t *sim, happening_t fields, loka_slice_t first, loka_slice_t second)
{
    happening_t *happening = loka_heap_zeroed(sizeof fields + first.size + second.size);
    *happening = fields;
    happening->order = ++sim->order;
    happening->life = sim->processes[fields.to].life;
    happening->size = first.size + second.size;
    happening->first_size = first.size;
    if (first.size)
        memcpy(happening->bytes, first.data, first.size);
    if (second.size)
        memcpy(happening->bytes + first.size, second.data, second.size);
    return happening;
}

/* Mostly quick, and now and then slow enough for another path to overtake. */
static double latency(sim_t *sim)
{
    return sim_pick(sim, 12) ? sim_between(sim, 1e-4, 2e-3) : sim_between(sim, 2e-3, 0.06);
}

static bool can_reach(const sim_t *sim, int from, int to)
{
    return from == to || (sim->now_s >= sim->processes[from].cut_off_until_s &&
                          sim->now_s >= sim->processes[to].cut_off_until_s &&
                          sim->now_s >= sim->wire_broken_until_s[from][to]);
}

static void transmit(process_t *from, int to, kind_t kind, uint64_t link, loka_slice_t bytes)
{
    sim_t *sim = from->sim;
    if (!from->is_running || !can_reach(sim, from->slot, to))
        return;
    /* A stream has a connection of its own, so it keeps no order with calls. */
    double *free_at_s = &sim->wire_free_at_s[kind == FRAME][from->slot][to];
    *free_at_s = fmax(*free_at_s, sim->now_s + latency(sim));
    schedule(sim, make(sim,
                       (happening_t){ *free_at_s, .link = link, .kind = kind, .from = from->slot,
                                      .to = to },
                       bytes, (loka_slice_t){ 0 }));
}

static void dial(void *context, uint64_t id, const char *endpoint)
{
    process_t *process = context;
    link_t link = { process->slot, endpoint[0] - '0', process->life };
    free(loka_map_put(&process->sim->links, id, loka_heap_copy(&link, sizeof link)));
}

static void hang_up(void *context, uint64_t id)
{
    free(loka_map_remove(&((process_t *)context)->sim->links, id));
}

static void send_call(void *context, uint64_t id, loka_slice_t batch)
{
    process_t *process = context;
    const link_t *link = loka_map_get(&process->sim->links, id);
    transmit(process, link->callee, REQUEST, id, batch);
}

static void answer(void *context, uint64_t id, loka_slice_t batch)
{
    process_t *process = context;
    const link_t *link = loka_map_get(&process->sim->links, id);
    if (link)
        transmit(process, link->caller, ANSWER, id, batch);
}

static int room_of(const char *topic)
{
    return strncmp(topic, sim_rooms[0], strlen(sim_rooms[0])) != 0;
}

static void publish(void *context, const char *topic, loka_slice_t frame)
{
    process_t *process = context;
    for (int slot = 0; slot < SLOTS; slot++)
        if (process->sim->processes[slot].is_fed[process->slot][room_of(topic)])
            transmit(process, slot, FRAME, 0, frame);
}

static void follow(void *context, const char *endpoint, bool wanted)
{
    process_t *process = context;
    process->follows[endpoint[0] - '0'] = wanted;
    memset(process->is_fed[endpoint[0] - '0'], 0, sizeof process->is_fed[0]);
}

static void subscribe(void *context, const char *topic, bool wanted)
{
    ((process_t *)context)->subscribes[room_of(topic)] = wanted;
}

static void connect_stream(sim_t *sim, process_t *node, int room)
{
    bool is_wanted = false, has_news = false;
    for (process_t *other = sim->processes; other < sim->processes + SLOTS; other++) {
        bool is_fed = node->is_running && other->is_running && other->follows[node->slot] &&
                      other->subscribes[room] && can_reach(sim, node->slot, other->slot);
        has_news |= is_fed && !other->is_fed[node->slot][room];
        is_wanted |= other->is_fed[node->slot][room] = is_fed;
    }
    if (node->is_running && (has_news || is_wanted != node->is_subscribed_to[room])) {
        char topic[16];
        snprintf(topic, sizeof topic, "%s/", sim_rooms[room]);
        sim_wake(node);
        node->machine.on_subscription(node->machine.context, loka_slice_of(topic), is_wanted);
    }
    node->is_subscribed_to[room] = is_wanted;
}

void sim_connect_streams(sim_t *sim)
{
    for (process_t *node = sim->processes; node < sim->processes + NODES; node++)
        for (int room = 0; room < ROOMS && sim->now_s >= node->paused_until_s; room++)
            connect_stream(sim, node, room);
}

static void call_store(void *context, const char *function, const loka_slice_t *arguments,
                       size_t count)
{
    process_t *process = context;
    sim_t *sim = process->sim;
    if (!process->is_running)
        return;
    process->store_free_at_s = fmax(process->store_free_at_s, sim->now_s + latency(sim));
    schedule(sim, make(sim,
                       (happening_t){ process->store_free_at_s, .kind = STORE_CALL,
                                      .to = process->slot, .function = function, .count = count },
                       arguments[0], count > 1 ? arguments[1] : (loka_slice_t){ 0 }));
}

void sim_wire_up(process_t *process)
{
    process->network =
        (loka_network_t){ process, dial, hang_up, send_call, answer, publish, follow, subscribe };
    process->store = (loka_store_t){ process, call_store };
    for (process_t *other = process->sim->processes;
         process->slot < NODES && other < process->sim->processes + SLOTS; other++)
        memset(other->is_fed[process->slot], 0, sizeof other->is_fed[0]);
}

static void run_function(sim_t *sim, const happening_t *call, loka_buffer_t *reply)
{
    const loka_slice_t arguments[] = { { call->bytes, call->first_size },
                                       { call->bytes + call->first_size,
                                         call->size - call->first_size } };
    loka_error_t error;
    if (loka_redis_blocking_call(sim->redis.functions, call->function, arguments, call->count,
                                 reply, &error))
        sim_fail(sim, "the function %s failed: %s", call->function, error.message);
    history_check_store(sim->history, call->function, arguments[0]);
}

/* A request may be lost, or its reply; or it may be given up and still arrive much later. */
static void reach_store(sim_t *sim, const happening_t *call)
{
    process_t *process = &sim->processes[call->to];
    bool is_away = sim->now_s < fmax(sim->redis_down_until_s, process->storeless_until_s);
    bool is_lost = is_away || sim_between(sim, 0, 1) < sim->reply_loss;
    int fate = is_lost ? sim_pick(sim, 3) : 0;
    loka_buffer_t reply = { 0 };
    if (call->is_unanswered || (!is_away && fate == 0))
        run_function(sim, call, &reply);
    if (!call->is_unanswered && fate == 1 && !strcmp(call->function, "commit")) {
        happening_t *late = loka_heap_copy(call, sizeof *call + call->size);
        late->is_unanswered = true;
        late->at_s += sim_between(sim, 0, 1);
        schedule(sim, late);
    }
    if (!call->is_unanswered && call->life == process->life) {
        process->reply_free_at_s =
            fmax(process->reply_free_at_s, sim->now_s + (is_away ? 0.2 : latency(sim)));
        schedule(sim,
                 make(sim,
                      (happening_t){ process->reply_free_at_s,
                                     .kind = is_lost ? STORE_FAULT : STORE_REPLY, .to = call->to },
                      loka_buffer_slice(&reply), (loka_slice_t){ 0 }));
    }
    loka_buffer_free(&reply);
}

static void hand_over(process_t *process, const happening_t *happening)
{
    const loka_machine_t *machine = &process->machine;
    loka_slice_t bytes = { happening->bytes, happening->size };
    const char *fault = happening->kind == STORE_FAULT ? "lost" : NULL;
    if (happening->kind <= FRAME && !can_reach(process->sim, happening->from, happening->to))
        return;
    sim_wake(process);
    if (happening->kind == REQUEST)
        machine->on_request(machine->context, happening->link, bytes);
    else if (happening->kind == ANSWER)
        machine->on_answer(machine->context, happening->link, bytes);
    else if (happening->kind == FRAME)
        machine->on_frame(machine->context, bytes);
    else if (process->node)
        loka_node_take_stored(process->node, bytes, fault);
    else
        loka_naming_take_stored(process->naming, bytes, fault);
}

double sim_next_happening(const sim_t *sim)
{
    return sim->future.count ? sim->future.items[sim->future.count - 1]->at_s : INFINITY;
}

void sim_deliver_next(sim_t *sim)
{
    happening_t *happening = sim->future.items[--sim->future.count];
    process_t *process = &sim->processes[happening->to];
    bool is_heard = process->is_running && !process->has_ended && happening->life == process->life;
    if (happening->kind == STORE_CALL) {
        reach_store(sim, happening);
    } else if (is_heard && sim->now_s < process->paused_until_s) {
        happening->at_s = process->paused_until_s;
        happening->order = ++sim->order;
        schedule(sim, happening);
        return;
    } else if (is_heard) {
        sim->fingerprint =
            sim->fingerprint * 31 + loka_hash((loka_slice_t){ happening->bytes, happening->size });
        hand_over(process, happening);
    }
    free(happening);
}

void sim_free_network(sim_t *sim)
{
    LOKA_EACH (happening, sim->future)
        free(*happening);
    free(sim->future.items);
    link_t *link;
    LOKA_MAP_EACH (link, &sim->links)
        free(link);
    loka_map_free(&sim->links);
}

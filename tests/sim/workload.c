/* The simulated clients: they call, create, destroy and migrate, and the first also mirrors. */
#include "history.h"

#include "base/log.h"
#include "base/random.h"
#include "value/pack.h"

#include <math.h>
#include <stdio.h>

static const char *const names[ENTITIES] = { "e0", "e1", "e2", "e3", "e4", "e5", "x0", "x1", "t0" };
static const double patience_s = 60;

static void on_outcome(void *context, const loka_message_t *call, loka_status_t status,
                       loka_slice_t bytes)
{
    process_t *client = context;
    if (!client->is_running)
        return;
    loka_arena_t arena = { 0 };
    loka_value_t result;
    loka_unpack(&arena, bytes, &result, NULL);
    history_end(client->sim->history, (uint16_t)call->ticket, status, result);
    loka_arena_free(&arena);
}

static void on_event(void *context, const loka_frame_event_t *event)
{
    loka_arena_t arena = { 0 };
    loka_value_t number;
    loka_unpack(&arena, event->value, &number, NULL);
    history_take_event(((sim_t *)context)->history, number.integer);
    loka_arena_free(&arena);
}

static void on_table(void *context, const loka_table_t *table)
{
    loka_follower_set_table(((process_t *)context)->follower, table);
}

static void set_time(void *context, loka_time_t now)
{
    loka_courier_set_time(((process_t *)context)->courier, now.steady_s);
}

static void on_answer(void *context, uint64_t link, loka_slice_t batch)
{
    loka_courier_receive(((process_t *)context)->courier, link, batch);
}

static void on_frame(void *context, loka_slice_t frame)
{
    loka_follower_take_frame(((process_t *)context)->follower, frame);
}

static double run(void *context)
{
    process_t *client = context;
    double next_s = loka_follower_run(client->follower, client->sim->now_s);
    return fmin(next_s, loka_courier_run(client->courier));
}

void sim_start_client(process_t *client)
{
    static const char *const naming[] = { "5", "6", NULL };
    client->courier = loka_courier_new(&(loka_courier_options_t){
        &client->network, &client->pool, loka_random_next(&client->sim->random), naming,
        .context = client, .on_outcome = on_outcome, .on_table = on_table });
    client->follower =
        loka_follower_new(&(loka_follower_options_t){ &client->network, client->courier });
    client->machine = (loka_machine_t){ client, set_time, .on_answer = on_answer,
                                        .on_frame = on_frame, .run = run };
}

static void watch_rooms(process_t *client)
{
    sim_wake(client);
    for (int room = 0; room < ROOMS; room++)
        loka_follower_open(client->follower, sim_rooms[room]);
}

static void send_call(sim_t *sim, uint16_t number, const char *target, const char *method,
                      loka_value_t arguments)
{
    process_t *client = &sim->processes[FIRST_CLIENT + sim->history->calls[number].client];
    loka_buffer_t packed = { 0 };
    loka_pack(&packed, arguments);
    loka_message_t *call = loka_message_new(
        &client->pool, LOKA_MESSAGE_CALL,
        &(loka_request_t){ target, loka_word(method), .arguments = loka_buffer_slice(&packed),
                           .timeout_ms = sim->is_calm || sim_pick(sim, 4) ? 6000 : 500 });
    call->ticket = number;
    loka_log_line(LOKA_LOG_DEBUG, "call %u from slot %d: %s %s", number, client->slot, target,
                  method);
    sim_wake(client);
    loka_courier_send(client->courier, call);
    loka_buffer_free(&packed);
}

static uint16_t begin(sim_t *sim, call_kind_t kind, int entity)
{
    return history_begin(sim->history, kind, sim_pick(sim, CLIENTS), entity, 0);
}

static loka_value_t any_room(sim_t *sim)
{
    return loka_text(sim_rooms[sim_pick(sim, ROOMS)]);
}

static void create(sim_t *sim, int entity)
{
    uint16_t number = begin(sim, CREATE, entity);
    loka_value_t ledger = LOKA_MAP_OF({ "birth", loka_int(number) });
    send_call(sim, number, any_room(sim).text, "create",
              LOKA_LIST_OF(LOKA_MAP_OF({ "name", loka_text(names[entity]) },
                                       { "transient", loka_bool(entity == ENTITIES - 1) },
                                       { "components", LOKA_MAP_OF({ "ledger", ledger }) })));
}

#define WAIT_UNTIL(sim, condition, what)                                                           \
    for (double end_s = (sim)->now_s + patience_s; !*(sim)->failure && !(condition);               \
         sim_advance(sim, 0.05))                                                                   \
        if ((sim)->now_s > end_s)                                                                  \
    sim_fail(sim, "never: %s", what)

void sim_create_world(sim_t *sim)
{
    for (int room = 0; room < ROOMS; room++)
        send_call(sim, begin(sim, OTHER, -1), "/nodes", "create",
                  LOKA_LIST_OF(LOKA_MAP_OF({ "name", loka_text(sim_rooms[room]) },
                                           { "environment", loka_bool(true) })));
    WAIT_UNTIL(sim, !sim->history->open, "the environments exist");
    for (int entity = 0; entity < ENTITIES; entity++)
        create(sim, entity);
    WAIT_UNTIL(sim, !sim->history->open, "the entities exist");
    for (int entity = 0; entity < LASTING; entity++)
        send_call(sim, begin(sim, OTHER, entity), names[entity], "loka.connect",
                  LOKA_LIST_OF(loka_text(names[(entity + 1) % LASTING]),
                               LOKA_MAP_OF({ "Ran", loka_text("Heard") })));
    WAIT_UNTIL(sim, !sim->history->open, "the entities are connected");

    process_t *watcher = &sim->processes[FIRST_CLIENT];
    watch_rooms(watcher);
    for (int room = 0; room < ROOMS; room++)
        loka_replica_observe(loka_follower_replica(watcher->follower, sim_rooms[room]),
                             &(loka_observer_t){ sim, .on_event = on_event });
}

/* Calls are spread over a few milliseconds, so that a move can fall among them. */
static void make_burst(sim_t *sim, int entity)
{
    int client = sim_pick(sim, CLIENTS), to = sim_pick(sim, LASTING);
    bool relays = entity < LASTING && !sim_pick(sim, 3);
    for (int left = 1 + sim_pick(sim, 6); left; left--) {
        call_kind_t kind = relays ? RELAY : sim_pick(sim, 5) ? PUT : PEEK;
        uint16_t number = history_begin(sim->history, kind, client, entity, to);
        loka_value_t arguments[] = { loka_int(number), loka_text(names[to]) };
        send_call(sim, number, names[entity],
                  relays        ? "relay"
                  : kind == PUT ? "put"
                                : "peek",
                  loka_list(arguments, relays ? 2 : kind == PUT));
        sim_advance(sim, sim_pick(sim, 2) * sim_between(sim, 0, 0.008));
    }
}

void sim_make_calls(sim_t *sim)
{
    int entity = sim_pick(sim, ENTITIES), choice = sim_pick(sim, 10);
    if (choice == 0)
        send_call(sim, begin(sim, OTHER, entity), names[entity], "nudge", loka_void());
    else if (choice == 1)
        send_call(sim, begin(sim, OTHER, entity), names[entity], "enter",
                  LOKA_LIST_OF(any_room(sim)));
    else if (entity >= LASTING && choice < 4)
        send_call(sim, begin(sim, OTHER, entity), names[entity], "destroy", loka_void());
    else if (entity >= LASTING && choice < 7)
        create(sim, entity);
    else
        make_burst(sim, entity);
}

void sim_migrate_one(sim_t *sim)
{
    const process_t *to = &sim->processes[sim_pick(sim, NODES)];
    int entity = sim_pick(sim, ENTITIES);
    if (!to->node)
        return;
    char node[32];
    snprintf(node, sizeof node, "node-%u", loka_node_epoch(to->node));
    send_call(sim, begin(sim, OTHER, entity), names[entity], "loka.migrate",
              LOKA_LIST_OF(loka_text(node)));
    make_burst(sim, entity);
}

typedef struct {
    bool is_over;
    loka_status_t status;
    loka_value_t result;
} question_t;

static void on_result(void *context, loka_value_t result, const loka_error_t *error)
{
    *(question_t *)context =
        (question_t){ true, error ? error->status : LOKA_OK, loka_value_copy(result) };
}

/* The result is for loka_value_free; void when there is none. */
static loka_value_t ask(sim_t *sim, const char *target, const char *method)
{
    process_t *client = &sim->processes[FIRST_CLIENT];
    question_t question = { 0 };
    sim_wake(client);
    loka_courier_ask(client->courier, target, method, loka_void(), 6, on_result, &question);
    WAIT_UNTIL(sim, question.is_over, "a call ends");
    if (!question.is_over)
        sim_crash(client);
    return question.result;
}

static bool has_recovered(sim_t *sim)
{
    for (const process_t *process = sim->processes; process < sim->processes + SLOTS; process++)
        if (process->is_running ? process->is_leaving || sim->now_s < process->paused_until_s
                                : process->restart_at_s != 0)
            return false;
    loka_value_t status = ask(sim, "/naming", "status"),
                 members = loka_value_get(status, "members");
    int ghosts = (int)members.count;
    for (int slot = 0; slot < FIRST_CLIENT; slot++)
        ghosts -= sim->processes[slot].is_running;
    bool is_ready = loka_value_is_true(loka_value_get(status, "ready")) && !ghosts;
    loka_value_free(&status);
    return is_ready;
}

static bool mirrors_are_settled(sim_t *sim)
{
    bool are_settled = true;
    for (int i = 0; i < CLIENTS * ROOMS; i++)
        are_settled &= loka_follower_is_settled(sim->processes[FIRST_CLIENT + i / ROOMS].follower,
                                                sim_rooms[i % ROOMS]);
    return are_settled;
}

static bool reflects(const loka_reflection_t *member, loka_value_t ledger)
{
    loka_arena_t arena = { 0 };
    loka_value_t shared;
    loka_unpack(&arena, loka_reflection_part(member, "ledger"), &shared, NULL);
    bool is_equal =
        loka_value_equal(loka_value_get(shared, "count"), loka_value_get(ledger, "count")) &&
        loka_value_equal(loka_vec3(&member->body.pose.position),
                         loka_value_get(ledger, "position"));
    loka_arena_free(&arena);
    return is_equal;
}

static void compare_mirrors(sim_t *sim, const char *name)
{
    loka_value_t state = ask(sim, name, "loka.get"), description = ask(sim, name, "loka.describe");
    const char *home = loka_value_text(loka_value_get(description, "environment"), "");
    for (int i = 0; i < CLIENTS * ROOMS && !*sim->failure; i++) {
        const char *room = sim_rooms[i % ROOMS];
        const loka_reflection_t *member = loka_replica_find(
            loka_follower_replica(sim->processes[FIRST_CLIENT + i / ROOMS].follower, room), name);
        if (!member != (strcmp(home, room) != 0) || (member && member->namesake))
            sim_fail(sim, "%s is in '%s', which mirror %d of %s does not show", name, home,
                     i / ROOMS, room);
        else if (member && !reflects(member, loka_value_get(state, "ledger")))
            sim_fail(sim, "mirror %d of %s is not equal to it", i / ROOMS, name);
    }
    loka_value_free(&state);
    loka_value_free(&description);
}

/* Every event is in its place, or its loss was told. A calm run loses none. */
static void compare_events(sim_t *sim, int entity, bool was_calm)
{
    loka_value_t heard_in = ask(sim, names[(entity + 1) % LASTING], "loka.get");
    loka_value_t ran_in = ask(sim, names[entity], "loka.get");
    loka_value_t heard = loka_value_get(loka_value_get(heard_in, "ledger"), "heard");
    loka_value_t ran = loka_value_get(loka_value_get(ran_in, "ledger"), "calls");
    bool is_sound = was_calm ? heard.count == ran.count : heard.count <= ran.count;
    for (size_t at = 0; is_sound && at < heard.count; at += sizeof(uint16_t)) {
        uint16_t call;
        memcpy(&call, (const char *)heard.bytes + at, sizeof call);
        is_sound = (call == SIM_GAP && !was_calm) ||
                   !memcmp(&call, (const char *)ran.bytes + at, sizeof call);
    }
    if (!is_sound)
        sim_fail(sim, "the events of %s were lost, repeated or out of order", names[entity]);
    loka_value_free(&heard_in);
    loka_value_free(&ran_in);
}

void sim_finish(sim_t *sim)
{
    /* The second mirror joins while the cluster is still unsettled. */
    watch_rooms(&sim->processes[FIRST_CLIENT + 1]);
    WAIT_UNTIL(sim, !sim->history->open, "every call ends");
    sim_advance(sim, fmax(sim->harm_until_s - sim->now_s, 0));
    WAIT_UNTIL(sim, has_recovered(sim), "the cluster recovers");
    /* Long enough for drifting to stop, and for a mirror to notice a last lost frame. */
    sim_advance(sim, 1.5);
    WAIT_UNTIL(sim, mirrors_are_settled(sim), "the mirrors settle");

    bool was_calm = sim->is_calm;
    sim->is_calm = true;
    for (int entity = 0; entity < LASTING && !*sim->failure; entity++)
        compare_events(sim, entity, was_calm);
    for (int entity = 0; entity < ENTITIES && !*sim->failure; entity++)
        compare_mirrors(sim, names[entity]);
    for (int entity = 0; entity < LASTING && !*sim->failure; entity++)
        send_call(sim, history_begin(sim->history, PEEK, 0, entity, 0), names[entity], "peek",
                  loka_void());
    WAIT_UNTIL(sim, !sim->history->open, "every call ends");
    history_check_end(sim->history);
}

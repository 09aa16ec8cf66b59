/* Simulated time, and the lives of the processes. */
#include "sim.h"

#include "base/log.h"
#include "base/random.h"
#include "history.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

const char *const sim_rooms[ROOMS] = { "hall", "yard" };
static const double start_s = 1000, epoch_s = 1.8e9, connect_every_s = 0.02;

double sim_between(sim_t *sim, double least, double most)
{
    return least + (most - least) * loka_random_fraction(&sim->random);
}

int sim_pick(sim_t *sim, int count)
{
    return (int)(loka_random_next(&sim->random) % (uint64_t)count);
}

void sim_fail(sim_t *sim, const char *format, ...)
{
    if (*sim->failure)
        return;
    int size =
        snprintf(sim->failure, sizeof sim->failure,
                 "seed %llu, at %.3f s: ", (unsigned long long)sim->seed, sim->now_s - start_s);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sim->failure + size, sizeof sim->failure - (size_t)size, format, arguments);
    va_end(arguments);
    loka_log_line(LOKA_LOG_ERROR, "%s", sim->failure);
}

sim_t *sim_new(sim_redis_t redis, uint64_t seed)
{
    sim_t *sim = LOKA_NEW(sim_t);
    sim->seed = sim->random = seed;
    sim->redis = redis;
    sim->now_s = start_s;
    sim->history = history_new(sim);
    freeReplyObject(redisCommand(redis.commands, "FLUSHALL"));
    for (int slot = 0; slot < SLOTS; slot++)
        sim->processes[slot] = (process_t){ sim, slot };
    return sim;
}

void sim_destroy(sim_t **sim)
{
    for (int slot = 0; slot < SLOTS; slot++)
        sim_crash(&(*sim)->processes[slot]);
    sim_free_network(*sim);
    history_destroy((*sim)->history);
    free(*sim);
    *sim = NULL;
}

void sim_wake(process_t *process)
{
    double now_s = process->sim->now_s;
    process->machine.set_time(process->machine.context, (loka_time_t){ now_s, epoch_s + now_s });
    process->due_s = now_s;
}

static void on_node_end(void *context, bool is_clean)
{
    process_t *process = context;
    process->has_ended = true;
    if (!is_clean && process->sim->is_calm)
        sim_fail(process->sim, "a healthy node was declared dead");
    if (!is_clean)
        process->restart_at_s = process->sim->now_s + 0.1;
}

static void on_naming_end(void *context)
{
    ((process_t *)context)->has_ended = true;
}

static void start_node(process_t *process, uint64_t seed)
{
    static const char *const naming[] = { "5", "6", NULL };
    static const loka_component_t *const stock[] = { &sim_ledger_component, NULL };
    process->node = loka_node_new(&(loka_node_options_t){
        .network = &process->network,
        .store = &process->store,
        .naming = naming,
        .details = process->details,
        .stock = stock,
        .seed = seed,
        .journal_bytes = (size_t)256 << sim_pick(process->sim, 8),
        .context = process,
        .on_end = on_node_end,
    });
    process->machine = *loka_node_machine(process->node);
}

void sim_start(sim_t *sim, int slot)
{
    process_t *process = &sim->processes[slot];
    *process = (process_t){ sim, slot, process->life, .is_running = true,
                            .cut_off_until_s = process->cut_off_until_s };
    sim_wire_up(process);

    /* A new label now and then, so that the old process is found out by its lease alone. */
    char endpoint[4], label[32];
    snprintf(endpoint, sizeof endpoint, "%d", slot);
    snprintf(label, sizeof label, "%d-%u", slot, sim_pick(sim, 2) ? process->life : 0);
    process->details = loka_value_copy(
        LOKA_MAP_OF({ "slot", loka_text(label) }, { "host", loka_text("sim") },
                    { "calls", loka_text(endpoint) }, { "stream", loka_text(endpoint) }));
    uint64_t seed = loka_random_next(&sim->random);
    if (slot < NODES) {
        start_node(process, seed);
    } else if (slot < FIRST_CLIENT) {
        process->naming = loka_naming_new(
            &(loka_naming_options_t){ &process->network, &process->store, process->details, seed,
                                      .context = process, .on_end = on_naming_end });
        process->machine = *loka_naming_machine(process->naming);
    } else {
        sim_start_client(process);
    }
    sim_wake(process);
    loka_log_line(LOKA_LOG_DEBUG, "slot %d starts", slot);
}

void sim_crash(process_t *process)
{
    if (!process->is_running)
        return;
    /* First, so that nothing that it says while it is freed is heard. */
    process->is_running = false;
    process->life++;
    loka_node_destroy(&process->node);
    loka_naming_destroy(&process->naming);
    loka_courier_destroy(&process->courier);
    loka_follower_destroy(&process->follower);
    loka_pool_free(&process->pool);
    loka_value_free(&process->details);
    loka_log_line(LOKA_LOG_DEBUG, "slot %d ends", process->slot);
}

void sim_leave(process_t *process)
{
    process->is_leaving = true;
    sim_wake(process);
    if (process->node)
        loka_node_leave(process->node);
    else
        loka_naming_leave(process->naming);
}

static double due_at(const process_t *process)
{
    if (!process->is_running)
        return process->restart_at_s != 0 ? process->restart_at_s : INFINITY;
    return fmax(process->due_s, process->paused_until_s);
}

static void run(process_t *process)
{
    sim_t *sim = process->sim;
    if (!process->is_running) {
        sim_start(sim, process->slot);
        return;
    }
    sim_wake(process);
    /* Every pass takes a little time, so that inputs can fall between any two. */
    if (!process->has_ended)
        process->due_s = fmax(process->machine.run(process->machine.context), sim->now_s + 1e-4);
    if (process->has_ended)
        sim_crash(process);
}

void sim_advance(sim_t *sim, double seconds)
{
    double end_s = sim->now_s + seconds, connect_at_s = sim->now_s;
    while (!*sim->failure) {
        process_t *first = &sim->processes[0];
        for (process_t *process = first; process < sim->processes + SLOTS; process++)
            first = due_at(process) < due_at(first) ? process : first;
        double happening_s = sim_next_happening(sim);
        double next_s = fmin(fmin(happening_s, due_at(first)), connect_at_s);
        if (next_s > end_s)
            break;
        sim->now_s = fmax(sim->now_s, next_s);
        if (next_s == connect_at_s) {
            connect_at_s += connect_every_s;
            sim_connect_streams(sim);
        } else if (next_s == happening_s) {
            sim_deliver_next(sim);
        } else {
            run(first);
        }
    }
    sim->now_s = fmax(sim->now_s, end_s);
}

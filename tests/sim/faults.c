/* What goes wrong, and what operators do meanwhile. */
#include "sim.h"

#include "base/log.h"

#include <math.h>

static bool is_serving(const process_t *process)
{
    return process->is_running && !process->is_leaving;
}

/* Starts a process in the slot, or asks the one there to leave, unless it is the last of its kind.
 */
static void scale(sim_t *sim, int first, int count)
{
    process_t *process = &sim->processes[first + sim_pick(sim, count)];
    int serving = 0;
    for (int slot = first; slot < first + count; slot++) {
        const process_t *other = &sim->processes[slot];
        serving += is_serving(other) && (!other->node || loka_node_epoch(other->node));
    }
    if (!process->is_running)
        sim_start(sim, process->slot);
    else if (is_serving(process) && serving > 1 && sim->now_s >= process->paused_until_s)
        sim_leave(process);
}

static void crash(sim_t *sim, process_t *process)
{
    if (!process->is_running)
        return;
    sim_crash(process);
    process->restart_at_s = sim->now_s + sim_between(sim, 0.05, 2);
}

/* As `loka down` and `loka up`. */
static void stop_all_nodes(sim_t *sim)
{
    for (process_t *node = sim->processes; node < sim->processes + NODES; node++) {
        if (!is_serving(node) || sim->now_s < node->paused_until_s)
            continue;
        sim_leave(node);
        node->restart_at_s = sim->now_s + sim_between(sim, 0.5, 2);
    }
}

static void do_harm(sim_t *sim)
{
    process_t *process = &sim->processes[sim_pick(sim, FIRST_CLIENT)];
    /* Half of these outlast a lease. */
    double until_s =
        sim->now_s + (sim_pick(sim, 2) ? sim_between(sim, 0.05, 1) : sim_between(sim, 3.2, 4.5));
    sim->harm_until_s = fmax(sim->harm_until_s, until_s);
    int harm = sim_pick(sim, 16);
    loka_log_line(LOKA_LOG_DEBUG, "harm %d to slot %d for %.2f s", harm, process->slot,
                  until_s - sim->now_s);
    if (harm < 5) {
        crash(sim, process);
    } else if (harm < 8 && sim->now_s >= process->paused_until_s) {
        process->paused_until_s = until_s;
    } else if (harm < 10) {
        process->cut_off_until_s = process->storeless_until_s = until_s;
    } else if (harm == 10) {
        process->storeless_until_s = until_s;
    } else if (harm == 11) {
        sim->processes[sim_pick(sim, SLOTS)].cut_off_until_s = until_s;
    } else if (harm == 12) {
        sim->redis_down_until_s = until_s;
    } else if (harm == 13) {
        for (int slot = 0; slot < FIRST_CLIENT; slot++)
            crash(sim, &sim->processes[slot]);
    } else if (harm == 14) {
        stop_all_nodes(sim);
    }
}

/* A connection that breaks loses what was in it, and comes back. */
static void break_wire(sim_t *sim)
{
    int a = sim_pick(sim, SLOTS), b = sim_pick(sim, NODES + NAMINGS);
    /* A link that breaks as a node says goodbye is a partition: its calls are `unknown`. */
    if (sim->is_calm && (sim->processes[a].is_leaving || sim->processes[b].is_leaving))
        return;
    sim->wire_broken_until_s[a][b] = sim->wire_broken_until_s[b][a] =
        sim->now_s + sim_between(sim, 0.005, 0.1);
}

void sim_inject_fault(sim_t *sim)
{
    int choice = sim_pick(sim, sim->is_calm ? 14 : 18);
    if (choice < 8)
        sim_migrate_one(sim);
    else if (choice < 10)
        scale(sim, 0, NODES);
    else if (choice == 10)
        scale(sim, FIRST_NAMING, NAMINGS);
    else if (choice < 14)
        break_wire(sim);
    else
        do_harm(sim);
}

void sim_heal(sim_t *sim)
{
    sim->reply_loss = 0;
    int nodes = 0, namings = 0;
    for (int slot = 0; slot < FIRST_CLIENT; slot++) {
        const process_t *process = &sim->processes[slot];
        *(slot < NODES ? &nodes : &namings) += is_serving(process) || process->restart_at_s != 0;
    }
    if (!nodes)
        sim->processes[0].restart_at_s = sim->now_s;
    if (!namings)
        sim->processes[FIRST_NAMING].restart_at_s = sim->now_s;
}

/* Random faults, often several at once, under numbered calls and migrations. The seed fixes the
 * faults and their times, but not how the processes interleave. */
#include "base/random.h"
#include "network.h"
#include "rig/traffic.h"

#include <stdio.h>

enum { NAMING = 2, NODES = 3, SERVICES = 1 + NAMING + NODES, FROM_CLIENT = 4, FROM_ENTITIES = 4 };
enum { FAULTS_BETWEEN_CHECKS = 25 };
/* Some faults outlast a call's deadline. */
static const double timeout_s = 4, longest_fault_s = 6, longest_gap_s = 2, move_every_s = 0.05;

typedef enum { KILL, TERMINATE, PAUSE, ISOLATE, CUT, KINDS } kind_t;
static const char *const kind_names[KINDS] = { "kill", "terminate", "pause", "isolate", "cut" };

typedef struct {
    service_t *service;
    bool is_struck;
    kind_t kind;
    double until_s;
} victim_t;

static victim_t victims[SERVICES];
static uint64_t fault_dice, move_dice;
static double move_at_s;
static outcomes_t moves;
static size_t fenced;

static long setting(const char *name, long otherwise)
{
    char *text = getenv(name), *end = NULL;
    long value = text ? strtol(text, &end, 10) : otherwise;
    cr_assert(text == NULL || (*text && !*end && value >= 0), "%s must be a whole number", name);
    return value;
}

static size_t roll(uint64_t *dice, size_t sides)
{
    return loka_random_next(dice) % sides;
}

static void heal(victim_t *victim)
{
    if (victim->is_struck && victim->kind == PAUSE)
        service_signal(victim->service, SIGCONT);
    if (victim->is_struck && victim->kind >= ISOLATE)
        network_mend(victim->service);
    victim->is_struck = false;
}

/* A process may end for two reasons only: it was told to, or it is a node that has been fenced. */
static void revive(victim_t *victim)
{
    service_t *service = victim->service;
    if (victim->is_struck || test_is_running(service->process.pid))
        return;
    if (service->process.pid) {
        test_result_t end = service_reap(service, 0);
        bool is_fenced = end.status == 1 && strstr(end.err, "has been declared dead");
        cr_assert(is_fenced || (end.status == 0 && strstr(end.err, "stopping on SIGTERM")) ||
                      end.status == 128 + SIGTERM,
                  "%s ended with %d: %s", service->slot, end.status, end.err);
        fenced += is_fenced;
    }
    service_launch(service);
}

static void strike(victim_t *victim, kind_t kind, const char *other)
{
    heal(victim);
    revive(victim);
    victim->is_struck = true;
    victim->kind = kind;
    if (kind == KILL)
        service_reap(victim->service, SIGKILL);
    else if (kind == TERMINATE || kind == PAUSE)
        service_signal(victim->service, kind == PAUSE ? SIGSTOP : SIGTERM);
    else
        network_cut(victim->service, kind == CUT ? other : network_everyone);
}

static void move_something(void *context, loka_value_t status, const loka_error_t *error)
{
    (void)context;
    (void)error;
    loka_value_t members = loka_value_get(status, "members");
    size_t first = roll(&move_dice, SERVICES),
           stream = roll(&move_dice, FROM_CLIENT + FROM_ENTITIES);
    char name[32];
    snprintf(name, sizeof name, "%s-%zu",
             stream >= FROM_CLIENT && roll(&move_dice, 2) ? "sender" : "tally", stream);
    for (size_t i = 0; i < members.count; i++) {
        loka_value_t id = loka_value_get(members.items[(first + i) % members.count], "id");
        if (!strncmp(id.text, "node", strlen("node"))) {
            loka_client_call(client(), name, "loka.migrate", LOKA_LIST_OF(id), count_outcome,
                             &moves);
            return;
        }
    }
}

static void pass_time(double duration_s)
{
    for (double end_s = test_now_s() + duration_s, now_s; (now_s = test_now_s()) < end_s;) {
        for (victim_t *victim = victims; victim < victims + SERVICES; victim++) {
            if (now_s >= victim->until_s)
                heal(victim);
            revive(victim);
        }
        if (now_s >= move_at_s) {
            move_at_s = now_s + move_every_s;
            loka_client_call(client(), "/naming", "status", loka_void(), move_something, NULL);
        }
        loka_client_poll(client(), 0.01);
    }
}

static void inflict_fault(long number)
{
    victim_t *victim = &victims[roll(&fault_dice, SERVICES)];
    const victim_t *other = &victims[roll(&fault_dice, SERVICES)];
    kind_t kind = (kind_t)roll(&fault_dice, KINDS);
    double duration_s = longest_fault_s * loka_random_fraction(&fault_dice);
    /* Nothing happens while Redis is away, so it is mostly away briefly. */
    if (victim->service == &cluster.redis) {
        duration_s *= loka_random_fraction(&fault_dice);
        kind = kind == TERMINATE ? KILL : kind;
    }
    fprintf(stderr, "fault %ld: %s %s%s%s for %.1f s\n", number, kind_names[kind],
            victim->service->slot, kind == CUT ? " from " : "",
            kind != CUT       ? ""
            : other == victim ? "the client"
                              : other->service->slot,
            duration_s);
    strike(victim, kind, other == victim ? network_client : other->service->address);
    victim->until_s = test_now_s() + duration_s;
    pass_time(longest_gap_s * loka_random_fraction(&fault_dice));
}

static bool is_whole(void)
{
    pass_time(0.2);
    size_t answered = moves.answered;
    pending_t probe;
    begin(&probe, "/naming", "status", "[]");
    while (!probe.is_over)
        pass_time(0.1);
    if (probe.status != LOKA_OK || moves.answered == answered)
        return false;
    for (victim_t *victim = victims + 1; victim < victims + SERVICES; victim++)
        if (!loka_value_equal(loka_value_get(service_status(victim->service), "state"),
                              loka_text("active")))
            return false;
    return true;
}

static void recover(void)
{
    for (victim_t *victim = victims; victim < victims + SERVICES; victim++)
        heal(victim);
    TEST_WAIT_UNTIL(is_whole());
    traffic_await_answers();
}

Test(chaos, nothing_answered_is_lost_and_nothing_runs_twice_or_out_of_order, .fini = cluster_end)
{
    long seed = setting("LOKA_CHAOS_SEED", 1), faults = setting("LOKA_CHAOS_FAULTS", 20);
    fault_dice = (uint64_t)seed;
    move_dice = ~fault_dice;
    victims[0].service = &cluster.redis;
    for (size_t i = 1; i < SERVICES; i++)
        victims[i].service = i <= NAMING ? &cluster.naming[i - 1] : &cluster.nodes[i - 1 - NAMING];
    setenv("LOKA_LEASE", "1000", true); /* The shortest, so that more faults outlast it. */
    network_build(NAMING, NODES);
    cluster_start(NAMING, NODES);
    TEST_LOKA_OK("apply", world_with("{}", TEST_WORDS(TRAFFIC_COMPONENTS)));
    traffic_start(FROM_CLIENT, FROM_ENTITIES, timeout_s);

    for (long number = 1; number <= faults; number++) {
        inflict_fault(number);
        if (number % FAULTS_BETWEEN_CHECKS == 0 || number == faults)
            recover();
    }

    traffic_totals_t totals = traffic_check();
    TEST_WAIT_UNTIL(cluster_total("entities") == FROM_CLIENT + 2 * FROM_ENTITIES);
    fprintf(stderr,
            "seed %ld: %ld faults, %zu fenced nodes exited, %zu moves; %zu calls answered, "
            "%zu unknown, %zu not run\n",
            seed, faults, fenced, moves.answered, totals.answered, totals.unknown, totals.not_run);
}

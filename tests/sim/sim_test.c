/* LOKA_SIM_SEEDS=FIRST-LAST runs other seeds, and LOKA_SIM_TRACE=1 tells what happens in them. */
#include "history.h"

#include "base/log.h"
#include "support/support.h"

#include <stdio.h>

#ifdef __SANITIZE_ADDRESS__
enum { SEEDS = 60 };
#else
enum { SEEDS = 300 };
#endif

enum { STEPS = 60 };

static sim_redis_t redis;
static const sim_t *traced;

static void trace(loka_log_level_t level, const char *line)
{
    (void)level;
    printf("%.4f %s\n", traced->now_s, line);
}

static void set_up(void)
{
    const char *url = test_redis_start(TEST_WORDS("--appendonly", "no")).url;
    loka_error_t error;
    redis.functions = loka_redis_blocking_new(url, 30, &error);
    cr_assert(redis.functions && !loka_redis_blocking_load_functions(redis.functions, &error), "%s",
              error.message);
    redis.commands = redisConnectUnix(url + strlen("unix://"));
    if (getenv("LOKA_SIM_TRACE"))
        loka_log_set_sink(trace);
}

static void tear_down(void)
{
    loka_redis_blocking_destroy(&redis.functions);
    redisFree(redis.commands);
}

TestSuite(sim, .init = set_up, .fini = tear_down);

/* One seed in four has only migrations, scaling, and lost links and replies. */
static sim_t *run_seed(uint64_t seed)
{
    sim_t *sim = sim_new(redis, seed);
    traced = sim;
    sim->is_calm = true;
    const int slots[] = { 0, 1, 2, FIRST_NAMING, FIRST_CLIENT, FIRST_CLIENT + 1 };
    for (size_t i = 0; i < LOKA_COUNT(slots); i++)
        sim_start(sim, slots[i]);
    sim_create_world(sim);

    sim->is_calm = seed % 4 == 0;
    sim->reply_loss = sim_pick(sim, 2) * 0.03;
    for (int step = 0; step < STEPS && !*sim->failure; step++) {
        if (sim_pick(sim, 5) < 2)
            sim_inject_fault(sim);
        sim_make_calls(sim);
        sim_advance(sim, sim_pick(sim, 3) ? sim_between(sim, 0, 0.03) : sim_between(sim, 0.1, 0.4));
    }
    sim_heal(sim);
    sim_finish(sim);
    return sim;
}

Test(sim, the_promises_hold_through_every_fault)
{
    unsigned long first = 1, last = SEEDS;
    char *range = getenv("LOKA_SIM_SEEDS");
    if (range) {
        first = strtoul(range, &range, 10);
        last = *range ? strtoul(range + 1, NULL, 10) : first;
    }
    size_t failed = 0, answered = 0, unknown = 0;
    for (uint64_t seed = first; seed <= last && failed < 10; seed++) {
        sim_t *sim = run_seed(seed);
        cr_expect(zero(sz, strlen(sim->failure)), "%s", sim->failure);
        failed += *sim->failure != 0;
        answered += sim->history->answered;
        unknown += sim->history->unknown;
        sim_destroy(&sim);
    }
    printf("seeds %lu to %lu: %zu broke a promise; %zu calls answered, %zu unknown\n", first, last,
           failed, answered, unknown);
    cr_assert(gt(sz, answered, 0));
}

Test(sim, a_seed_repeats_its_run)
{
    uint64_t fingerprints[3];
    for (int i = 0; i < 3; i++) {
        sim_t *sim = run_seed(i < 2 ? 7 : 9);
        fingerprints[i] = sim->fingerprint;
        sim_destroy(&sim);
    }
    cr_assert(eq(u64, fingerprints[0], fingerprints[1]));
    cr_assert(ne(u64, fingerprints[0], fingerprints[2]));
}

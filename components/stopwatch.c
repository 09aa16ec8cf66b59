#include <loka/component.h>

#include <math.h>

/* It keeps the time at which it started, so running costs nothing and outlasts a restart. */
typedef struct {
    bool running;
    double started_s; /* Since 1970. */
    double banked_s;  /* From the runs before this one. */
} stopwatch_t;

static double elapsed_s(loka_turn_t *turn, const stopwatch_t *watch)
{
    return watch->banked_s + (watch->running ? fmax(loka_now(turn) - watch->started_s, 0) : 0);
}

static loka_status_t stopwatch_attached(loka_turn_t *turn)
{
    stopwatch_t *watch = loka_self(turn);
    if (watch->running && watch->started_s == 0)
        watch->started_s = loka_now(turn);
    return LOKA_OK;
}

static loka_status_t stopwatch_start(loka_turn_t *turn)
{
    stopwatch_t *watch = loka_self(turn);
    if (!watch->running)
        watch->started_s = loka_now(turn);
    watch->running = true;
    return LOKA_OK;
}

static loka_status_t stopwatch_stop(loka_turn_t *turn)
{
    stopwatch_t *watch = loka_self(turn);
    *watch = (stopwatch_t){ .banked_s = elapsed_s(turn, watch) };
    return loka_reply(turn, loka_float(watch->banked_s));
}

static loka_status_t stopwatch_reset(loka_turn_t *turn)
{
    stopwatch_t *watch = loka_self(turn);
    *watch = (stopwatch_t){ 0 };
    return LOKA_OK;
}

static loka_status_t stopwatch_elapsed(loka_turn_t *turn)
{
    return loka_reply(turn, loka_float(elapsed_s(turn, loka_self(turn))));
}

const loka_component_t stopwatch_component = {
    .name = "stopwatch",
    .summary = "Measures the seconds between starts and stops",
    .size = sizeof(stopwatch_t),
    .attached = stopwatch_attached,
    .attributes = {
        { LOKA_FIELD(stopwatch_t, running), .shared = true },
        { LOKA_FIELD(stopwatch_t, started_s), .shared = true },
        { LOKA_FIELD(stopwatch_t, banked_s), .shared = true },
    },
    .methods = {
        { "start", stopwatch_start, .role = LOKA_VISITOR },
        { "stop", stopwatch_stop, .role = LOKA_VISITOR },
        { "reset", stopwatch_reset, .role = LOKA_VISITOR },
        { "elapsed", stopwatch_elapsed, .role = LOKA_VISITOR },
    },
};

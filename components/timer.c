#include <loka/component.h>

typedef struct {
    double period_s;
    bool repeats, running;
    const char *start_when, *stop_when, *event;
} countdown_t;

static const double shortest_period_s = 0.01;

static loka_status_t follow_attributes(loka_turn_t *turn)
{
    const countdown_t *timer = loka_self(turn);
    if (timer->period_s < shortest_period_s)
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "timer.period_s must be at least %g",
                         shortest_period_s);
    return timer->running ? loka_timer_repeat(turn, "tick", timer->period_s)
                          : loka_timer_stop(turn, "tick");
}

static loka_status_t run(loka_turn_t *turn, bool running)
{
    countdown_t *timer = loka_self(turn);
    timer->running = running;
    return follow_attributes(turn);
}

static loka_status_t timer_start(loka_turn_t *turn)
{
    return run(turn, true);
}

static loka_status_t timer_stop(loka_turn_t *turn)
{
    return run(turn, false);
}

static loka_status_t timer_set_running(loka_turn_t *turn)
{
    return run(turn, loka_argument(turn, 0).boolean);
}

static loka_status_t timer_set_period(loka_turn_t *turn)
{
    countdown_t *timer = loka_self(turn);
    timer->period_s = loka_argument(turn, 0).number;
    return follow_attributes(turn);
}

static loka_status_t timer_tick(loka_turn_t *turn)
{
    const countdown_t *timer = loka_self(turn);
    if (*timer->event)
        loka_produce(turn, timer->event, loka_void());
    return timer->repeats ? LOKA_OK : run(turn, false);
}

const loka_component_t timer_component = {
    .name = "timer",
    .summary = "Produces an event after a while, once or again and again",
    .size = sizeof(countdown_t),
    .initial = &(countdown_t){ 1, true, true, "Start", "Stop", "Tick" },
    .attached = follow_attributes,
    .attributes = {
        { LOKA_FIELD(countdown_t, period_s), .setter = "set_period" },
        { LOKA_FIELD(countdown_t, repeats) },
        { LOKA_FIELD(countdown_t, running), .shared = true, .setter = "set_running" },
        { LOKA_FIELD(countdown_t, start_when) },
        { LOKA_FIELD(countdown_t, stop_when) },
        { LOKA_FIELD(countdown_t, event) },
    },
    .methods = {
        { "start", timer_start },
        { "stop", timer_stop },
        { "tick", timer_tick, .role = LOKA_PRIVATE },
        { "set_running", timer_set_running, { { "running", LOKA_BOOL } }, .role = LOKA_PRIVATE },
        { "set_period", timer_set_period, { { "period_s", LOKA_FLOAT } }, .role = LOKA_PRIVATE },
    },
    .produces = { { "event", LOKA_VOID, .by_attribute = true } },
    .consumes = {
        { "start_when", timer_start, LOKA_ANY, .by_attribute = true },
        { "stop_when", timer_stop, LOKA_ANY, .by_attribute = true },
    },
};

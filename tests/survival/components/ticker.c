/* A live attribute that a timer drives, and an alarm. */
#include <loka/component.h>

typedef struct {
    int64_t ticks, rings;
} ticker_t;

static loka_status_t ticker_start(loka_turn_t *turn)
{
    return loka_timer_repeat(turn, "tick", 0.02);
}

static loka_status_t ticker_tick(loka_turn_t *turn)
{
    ((ticker_t *)loka_self(turn))->ticks++;
    return LOKA_OK;
}

static loka_status_t ticker_arm(loka_turn_t *turn)
{
    return loka_timer_start(turn, "ring", loka_argument(turn, 0).number);
}

static loka_status_t ticker_is_armed(loka_turn_t *turn)
{
    return loka_reply(turn, loka_bool(loka_timer_is_running(turn, "ring")));
}

static loka_status_t ticker_ring(loka_turn_t *turn)
{
    ((ticker_t *)loka_self(turn))->rings++;
    return LOKA_OK;
}

static loka_status_t ticker_now(loka_turn_t *turn)
{
    return loka_reply(turn, loka_int((int64_t)loka_now(turn)));
}

const loka_component_t ticker_component = {
    .name = "ticker",
    .size = sizeof(ticker_t),
    .attached = ticker_start,
    .attributes = { { LOKA_FIELD(ticker_t, ticks), .live = true },
                    { LOKA_FIELD(ticker_t, rings) } },
    .methods = { { "arm", ticker_arm, { { "after_s", LOKA_FLOAT } } },
                 { "is_armed", ticker_is_armed },
                 { "now", ticker_now },
                 { "tick", ticker_tick, .role = LOKA_PRIVATE },
                 { "ring", ticker_ring, .role = LOKA_PRIVATE } },
};

/* Uses up a node's time, its journal and its log. */
#include <loka/component.h>

#include <unistd.h>

typedef struct {
    loka_value_t cargo;
} burden_t;

static loka_status_t burden_start(loka_turn_t *turn)
{
    return loka_timer_repeat(turn, "toil", 0.1);
}

/* A tenth of the node's time. Asleep, so that it does not depend on a core being free. */
static loka_status_t burden_toil(loka_turn_t *turn)
{
    (void)turn;
    usleep(10000);
    return LOKA_OK;
}

static loka_status_t burden_overwork(loka_turn_t *turn)
{
    for (int64_t i = 0; i < loka_argument(turn, 0).integer; i++)
        loka_call(turn, &(loka_call_t){ loka_name(turn), "toil" });
    return LOKA_OK;
}

static loka_status_t burden_carry(loka_turn_t *turn)
{
    ((burden_t *)loka_self(turn))->cargo = loka_argument(turn, 0);
    return LOKA_OK;
}

static loka_status_t burden_chatter(loka_turn_t *turn)
{
    loka_log(turn, "%0*d", (int)loka_argument(turn, 0).integer, 0);
    return LOKA_OK;
}

const loka_component_t burden_component = {
    .name = "burden",
    .size = sizeof(burden_t),
    .attributes = { { LOKA_FIELD(burden_t, cargo) } },
    .methods = { { "start", burden_start },
                 { "overwork", burden_overwork, { { "turns", LOKA_INT } } },
                 { "carry", burden_carry, { { "cargo", LOKA_ANY } } },
                 { "chatter", burden_chatter, { { "bytes", LOKA_INT } } },
                 { "toil", burden_toil } },
};

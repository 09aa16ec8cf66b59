#include "move.h"

typedef struct {
    const char *holder;
    double lapse_s; /* So that a visitor who vanishes does not keep it. */
} grabbable_t;

/* Whoever has the cluster's key may call with no name. */
static const char *caller_name(loka_turn_t *turn)
{
    const char *caller = loka_caller(turn);
    return *caller ? caller : loka_role_name(loka_caller_role(turn));
}

static loka_status_t renew(loka_turn_t *turn)
{
    const grabbable_t *grabbable = loka_self(turn);
    return *grabbable->holder ? loka_timer_start(turn, "lapse", grabbable->lapse_s)
                              : loka_timer_stop(turn, "lapse");
}

/* `holder` is "" for nobody. */
static loka_status_t hand_to(loka_turn_t *turn, const char *holder)
{
    grabbable_t *grabbable = loka_self(turn);
    const char *former = grabbable->holder;
    if (strcmp(former, holder) != 0) {
        grabbable->holder = holder;
        if (*former)
            loka_produce(turn, "Released", loka_text(former));
        if (*holder)
            loka_produce(turn, "Grabbed", loka_text(holder));
        move_disturb(turn);
    }
    return renew(turn);
}

static bool is_held_by_another(loka_turn_t *turn, const grabbable_t *grabbable)
{
    return *grabbable->holder && strcmp(grabbable->holder, caller_name(turn)) != 0;
}

static loka_status_t grabbable_grab(loka_turn_t *turn)
{
    const grabbable_t *grabbable = loka_self(turn);
    if (is_held_by_another(turn, grabbable))
        return loka_refuse(turn, "%s is held by %s", loka_name(turn), grabbable->holder);
    return hand_to(turn, caller_name(turn));
}

static loka_status_t grabbable_release(loka_turn_t *turn)
{
    const grabbable_t *grabbable = loka_self(turn);
    if (is_held_by_another(turn, grabbable) && loka_caller_role(turn) < LOKA_BUILDER)
        return loka_refuse(turn, "%s is held by %s", loka_name(turn), grabbable->holder);
    return hand_to(turn, "");
}

static loka_status_t grabbable_lapse(loka_turn_t *turn)
{
    return hand_to(turn, "");
}

static loka_status_t grabbable_set_holder(loka_turn_t *turn)
{
    return hand_to(turn, loka_argument(turn, 0).text);
}

static loka_status_t grabbable_move(loka_turn_t *turn)
{
    const grabbable_t *grabbable = loka_self(turn);
    return *grabbable->holder && !is_held_by_another(turn, grabbable) ? renew(turn) : LOKA_OK;
}

const loka_component_t grabbable_component = {
    .name = "grabbable",
    .summary = "One visitor at a time can hold it, and so move it",
    .size = sizeof(grabbable_t),
    .initial = &(grabbable_t){ .lapse_s = 3 },
    .precedence = 10, /* Its filter must come before the transform's method. */
    .attached = renew,
    .attributes = {
        { LOKA_FIELD(grabbable_t, holder), .shared = true, .meaning = LOKA_IS_HOLDER,
          .setter = "set_holder" },
        { LOKA_FIELD(grabbable_t, lapse_s) },
    },
    .methods = {
        { "grab", grabbable_grab, .role = LOKA_VISITOR },
        { "release", grabbable_release, .role = LOKA_VISITOR },
        { "lapse", grabbable_lapse, .role = LOKA_PRIVATE },
        { "set_holder", grabbable_set_holder, { { "holder", LOKA_TEXT } }, .role = LOKA_PRIVATE },
    },
    .filters = { { "move", grabbable_move } },
    .produces = { { "Grabbed", LOKA_TEXT }, { "Released", LOKA_TEXT } },
};

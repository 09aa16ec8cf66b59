/* New code for a component that entities already have. */
#include "components/trial.h"

typedef struct {
    int32_t beats;
    const char *dropped, *label;
} first_t;

typedef struct {
    const char *label;
    double gained;
    int64_t beats;
} second_t;

static loka_status_t start_beating(loka_turn_t *turn)
{
    return loka_timer_repeat(turn, "beat", 1);
}

static loka_status_t beat_by_one(loka_turn_t *turn)
{
    ((first_t *)loka_self(turn))->beats += 1;
    return LOKA_OK;
}

static loka_status_t beat_by_ten(loka_turn_t *turn)
{
    ((second_t *)loka_self(turn))->beats += 10;
    return LOKA_OK;
}

static const loka_component_t first = {
    .name = "heart",
    .size = sizeof(first_t),
    .attached = start_beating,
    .attributes = { { LOKA_FIELD(first_t, beats) },
                    { LOKA_FIELD(first_t, dropped) },
                    { LOKA_FIELD(first_t, label) } },
    .methods = { { "beat", beat_by_one, .role = LOKA_PRIVATE } },
};

static const loka_component_t second = {
    .name = "heart",
    .size = sizeof(second_t),
    .initial = &(second_t){ .gained = 0.5 },
    .attached = start_beating,
    .attributes = { { LOKA_FIELD(second_t, label) },
                    { LOKA_FIELD(second_t, gained) },
                    { LOKA_FIELD(second_t, beats) } },
    .methods = { { "beat", beat_by_ten, .role = LOKA_PRIVATE } },
};

Test(upgrade, attributes_carry_over_by_name_whether_innate_or_lent, .fini = trial_end)
{
    START(.components = { &first });
    CREATE("{name: hall, environment: true, imbue: {heart: {label: lent, dropped: x}}}");
    CREATE("{name: a, components: {heart: {label: own, dropped: x}}}");
    CREATE("{name: b, in: hall}");
    ADVANCE(2);
    loka_kit_define_component(kit, &second);
    ADVANCE(1);
    EXPECT(CALL("a", "loka.get"), "{heart: {label: own, gained: 0.5, beats: 12}}");
    EXPECT(CALL("b", "loka.get"), "{heart: {label: lent, gained: 0.5, beats: 12}}");
}

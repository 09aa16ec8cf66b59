#include <loka/component.h>

#include <math.h>

typedef struct {
    const char *when, *attribute;
    double least, most;
    loka_value_t to; /* The values at even steps from `least` to `most`. */
} mapping_t;

static bool is_number(loka_value_t value)
{
    return value.type == LOKA_INT || value.type == LOKA_FLOAT;
}

/* Numbers, and lists of them, blend. Anything else is the nearer of the two. */
static loka_value_t blend(loka_turn_t *turn, loka_value_t a, loka_value_t b, double fraction)
{
    if (is_number(a) && is_number(b))
        return loka_float(loka_value_number(a, 0) * (1 - fraction) +
                          loka_value_number(b, 0) * fraction);
    if (a.type != LOKA_LIST || b.type != LOKA_LIST || a.count != b.count)
        return fraction < 0.5 ? a : b;
    loka_value_t *items = loka_allocate(turn, a.count * sizeof *items);
    for (size_t i = 0; i < a.count; i++)
        items[i] = blend(turn, a.items[i], b.items[i], fraction);
    return loka_list(items, a.count);
}

static loka_status_t look_up(loka_turn_t *turn, const mapping_t *mapping, loka_value_t *value)
{
    if (mapping->to.type != LOKA_LIST || mapping->to.count < 2 || mapping->least == mapping->most)
        return loka_refuse(turn, "mapping.to must list two values or more, and mapping.least must "
                                 "differ from mapping.most");
    if (!is_number(*value) && value->type != LOKA_BOOL)
        return loka_fail(turn, LOKA_BAD_ARGUMENT,
                         "with mapping.to, '%s' must be a number or a bool", mapping->when);
    double fraction = value->type == LOKA_BOOL ? (double)value->boolean
                                               : (loka_value_number(*value, 0) - mapping->least) /
                                                     (mapping->most - mapping->least);
    double steps = mapping->to.count - 1, at = fmin(fmax(fraction, 0), 1) * steps;
    double step = fmin(floor(at), steps - 1);
    const loka_value_t *pair = &mapping->to.items[(size_t)step];
    *value = blend(turn, pair[0], pair[1], at - step);
    return LOKA_OK;
}

static loka_status_t mapping_take(loka_turn_t *turn)
{
    const mapping_t *mapping = loka_self(turn);
    loka_value_t value = loka_argument(turn, 0), old;
    loka_value_t attribute = loka_text(mapping->attribute);
    loka_status_t status = mapping->to.type ? look_up(turn, mapping, &value) : LOKA_OK;
    if (status != LOKA_OK)
        return status;
    loka_invoke(turn, "loka.get", LOKA_LIST_OF(attribute), &old);
    if (old.type == LOKA_INT && value.type == LOKA_FLOAT)
        value.number = round(value.number);
    return loka_invoke(turn, "loka.set", LOKA_LIST_OF(attribute, value), NULL);
}

const loka_component_t mapping_component = {
    .name = "mapping",
    .summary = "Sets an attribute from an event's value",
    .size = sizeof(mapping_t),
    .initial = &(mapping_t){ .when = "Value", .most = 1 },
    .attributes = {
        { LOKA_FIELD(mapping_t, when) },
        { LOKA_FIELD(mapping_t, attribute) },
        { LOKA_FIELD(mapping_t, least) },
        { LOKA_FIELD(mapping_t, most) },
        { LOKA_FIELD(mapping_t, to) },
    },
    .consumes = { { "when", mapping_take, LOKA_ANY, .by_attribute = true } },
};

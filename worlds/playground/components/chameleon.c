/* A world's own component: each NAME.c in this folder is one. Save a change while `loka up` runs,
 * and the running world takes it up. */
#include <loka/component.h>

typedef struct {
    int64_t changes;
} chameleon_t;

static const char *const colors[] = { "#7fb685", "#f2c14e", "#ef767a", "#9d8df1", "#5bc0eb" };
enum { COLOR_COUNT = sizeof colors / sizeof *colors };

static loka_status_t chameleon_change(loka_turn_t *turn)
{
    chameleon_t *chameleon = loka_self(turn);
    loka_value_t color = loka_text(colors[(uint64_t)++chameleon->changes % COLOR_COUNT]);
    loka_invoke(turn, "loka.set", LOKA_LIST_OF(loka_text("shape.color"), color), NULL);
    loka_produce(turn, "Recoloured", color);
    return loka_reply(turn, color);
}

/* A filter sees a call on its way to another component. A holder calls `grab` again and again to
 * keep hold; only the first time counts. */
static loka_status_t chameleon_grab(loka_turn_t *turn)
{
    return *loka_holder(turn) ? LOKA_OK : loka_invoke(turn, "change", loka_void(), NULL);
}

const loka_component_t chameleon_component = {
    .name = "chameleon",
    .summary = "Changes colour whenever it is picked up",
    .size = sizeof(chameleon_t),
    .precedence = 11, /* Before grabbable, whose method ends the call. */
    .attributes = { { LOKA_FIELD(chameleon_t, changes) } },
    .methods = { { "change", chameleon_change, .role = LOKA_VISITOR } },
    .filters = { { "grab", chameleon_grab } },
    .produces = { { "Recoloured", LOKA_TEXT } },
};

/* The policy for starting and connecting modules. Each member's `plug` reports to its environment's
 * `switchboard`, which decides. A world replaces either with a component of the same name. */
#include <loka/component.h>

typedef struct {
    const char *owner; /* The visitor whose module this is; "" for one that all share. */
} plug_t;

static loka_status_t report(loka_turn_t *turn, const char *method)
{
    const plug_t *plug = loka_self(turn);
    const char *owner = loka_has(turn, "avatar") ? loka_name(turn) : plug->owner;
    if (!*loka_environment(turn))
        return LOKA_OK;
    return loka_call(
        turn, &(loka_call_t){ loka_environment(turn), method, LOKA_LIST_OF(loka_text(owner)) });
}

static loka_status_t plug_attached(loka_turn_t *turn)
{
    return report(turn, "plug_in");
}

static loka_status_t plug_detached(loka_turn_t *turn)
{
    return report(turn, "plug_out");
}

const loka_component_t plug_component = {
    .name = "plug",
    .summary = "Lets the environment's switchboard connect this module",
    .size = sizeof(plug_t),
    .attached = plug_attached,
    .detached = plug_detached,
    .attributes = { { LOKA_FIELD(plug_t, owner) } },
};

typedef struct {
    bool connect_all;
    loka_value_t per_visitor; /* Kinds. */
    loka_value_t modules;     /* {NAME: OWNER} */
} switchboard_t;

enum { MODULES_MAX = 1024 };

/* Takes the module off the list, and leaves room for one more. */
static loka_entry_t *forget(loka_turn_t *turn, const char *name)
{
    loka_value_t *modules = &((switchboard_t *)loka_self(turn))->modules;
    loka_entry_t *entries = loka_allocate(turn, (modules->count + 1) * sizeof *entries);
    size_t count = 0;
    for (size_t i = 0; modules->type == LOKA_MAP && i < modules->count; i++)
        if (strcmp(modules->entries[i].key, name) != 0)
            entries[count++] = modules->entries[i];
    *modules = loka_map(entries, count);
    return entries;
}

static bool belong_together(const switchboard_t *board, const char *owner, const char *other_owner)
{
    return *owner && *other_owner ? !strcmp(owner, other_owner) : board->connect_all;
}

/* The same one of a pair is always asked, so that what is asked of the pair happens in order. */
static loka_status_t ask_each_pair(loka_turn_t *turn, const char *method)
{
    const switchboard_t *board = loka_self(turn);
    for (size_t i = 0; i < board->modules.count; i++) {
        const loka_entry_t *other = &board->modules.entries[i];
        if (!belong_together(board, loka_argument(turn, 0).text, loka_value_text(other->value, "")))
            continue;
        bool is_first = strcmp(loka_caller(turn), other->key) < 0;
        loka_call(turn, &(loka_call_t){
                            is_first ? loka_caller(turn) : other->key, method,
                            LOKA_LIST_OF(loka_text(is_first ? other->key : loka_caller(turn))),
                            "asked", loka_text(other->key) });
    }
    return LOKA_OK;
}

static const char *module_name(loka_turn_t *turn, loka_value_t kind)
{
    return loka_format(turn, "%s.%s.%s", loka_caller(turn), loka_name(turn),
                       loka_value_text(kind, ""));
}

/* The kinds that the caller gets its own modules of: none unless it is a visitor. */
static loka_value_t callers_kinds(loka_turn_t *turn)
{
    const switchboard_t *board = loka_self(turn);
    bool is_visitor = !strcmp(loka_argument(turn, 0).text, loka_caller(turn));
    return is_visitor && board->per_visitor.type == LOKA_LIST ? board->per_visitor : loka_void();
}

static loka_status_t switchboard_plug_in(loka_turn_t *turn)
{
    switchboard_t *board = loka_self(turn);
    loka_value_t owner = loka_argument(turn, 0), kinds = callers_kinds(turn);
    loka_entry_t *entries = forget(turn, loka_caller(turn));
    if (board->modules.count >= MODULES_MAX)
        return loka_fail(turn, LOKA_TOO_LARGE, "a switchboard takes %d modules", MODULES_MAX);
    ask_each_pair(turn, "loka.connect");
    entries[board->modules.count++] = (loka_entry_t){ loka_caller(turn), owner };

    for (size_t i = 0; i < kinds.count; i++) {
        loka_value_t description =
            LOKA_MAP_OF({ "name", loka_text(module_name(turn, kinds.items[i])) },
                        { "kind", kinds.items[i] }, { "transient", loka_bool(true) },
                        { "components", LOKA_MAP_OF({ "plug", LOKA_MAP_OF({ "owner", owner }) }) });
        loka_call(turn, &(loka_call_t){ loka_name(turn), "create", LOKA_LIST_OF(description) });
    }
    return LOKA_OK;
}

static loka_status_t switchboard_plug_out(loka_turn_t *turn)
{
    loka_value_t kinds = callers_kinds(turn);
    const switchboard_t *board = loka_self(turn);
    bool was_known = loka_value_get(board->modules, loka_caller(turn)).type != LOKA_VOID;
    forget(turn, loka_caller(turn));
    for (size_t i = 0; i < kinds.count; i++)
        loka_call(turn, &(loka_call_t){ module_name(turn, kinds.items[i]), "destroy" });
    return was_known ? ask_each_pair(turn, "loka.disconnect") : LOKA_OK;
}

/* A module that ended with its node never said so. */
static loka_status_t switchboard_asked(loka_turn_t *turn)
{
    const loka_error_t *failure = loka_failure(turn);
    loka_value_t other = loka_argument(turn, 1);
    if (failure && failure->status == LOKA_NO_ENTITY)
        return loka_call(
            turn, &(loka_call_t){ other.text, "loka.where", .then = "looked", .context = other });
    if (failure)
        loka_log(turn, "%s", failure->message);
    return LOKA_OK;
}

static loka_status_t switchboard_looked(loka_turn_t *turn)
{
    if (loka_failure(turn) && loka_failure(turn)->status == LOKA_NO_ENTITY)
        forget(turn, loka_argument(turn, 1).text);
    return LOKA_OK;
}

/* After a reset every plug reports again, and must not undo the connections that it restores. */
static loka_status_t switchboard_attached(loka_turn_t *turn)
{
    if (loka_is_placing(turn))
        ((switchboard_t *)loka_self(turn))->modules = loka_void();
    return LOKA_OK;
}

const loka_component_t switchboard_component = {
    .name = "switchboard",
    .summary = "On an environment: connects its modules, and gives each visitor their own",
    .size = sizeof(switchboard_t),
    .initial = &(switchboard_t){ .connect_all = true },
    .attached = switchboard_attached,
    .attributes = {
        { LOKA_FIELD(switchboard_t, connect_all) },
        { LOKA_FIELD(switchboard_t, per_visitor) },
        { LOKA_FIELD(switchboard_t, modules) },
    },
    .methods = {
        { "plug_in", switchboard_plug_in, { { "owner", LOKA_TEXT } } },
        { "plug_out", switchboard_plug_out, { { "owner", LOKA_TEXT } } },
        { "asked", switchboard_asked, .role = LOKA_PRIVATE },
        { "looked", switchboard_looked, .role = LOKA_PRIVATE },
    },
};

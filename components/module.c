/* The proxy of a module in its own process. The program fetches what arrives by a long poll, which
 * is an ordinary deferred call, so order, migration and bridges work as they do for any other. */
#include "inbox.h"

#include <math.h>

static const double poll_s = 1;

typedef struct {
    loka_value_t methods; /* {NAME: ROLE} */
    loka_value_t consumes, produces;
    double patience_s; /* How long calls and events are held for a program that does not fetch. */
    bool is_absent;
    int64_t session;
    int64_t lost; /* Events turned away since the last that was kept. */
    loka_ticket_t poll;
    inbox_t *inbox;
} module_t;

static const char *absence(loka_turn_t *turn)
{
    return loka_format(turn, "the program of the module %s is not running, or not listening",
                       loka_name(turn));
}

static inbox_t *inbox_of(module_t *module)
{
    if (!module->inbox)
        module->inbox = inbox_new();
    return module->inbox;
}

static loka_status_t expect_program(loka_turn_t *turn)
{
    module_t *module = loka_self(turn);
    module->is_absent = false;
    return loka_timer_start(turn, "lapse", fmax(module->patience_s, 2 * poll_s));
}

/* Answers the poll with [NUMBER_TAKEN, ITEMS], which is safe to get twice. */
static loka_status_t end_poll(loka_turn_t *turn)
{
    module_t *module = loka_self(turn);
    loka_ticket_t poll = module->poll;
    if (!poll)
        return LOKA_OK;
    module->poll = 0;
    inbox_t *inbox = inbox_of(module);
    return loka_answer(turn, poll,
                       LOKA_LIST_OF(loka_int(inbox->taken), inbox_hand_over(inbox, turn)));
}

static void refuse_waiting_calls(loka_turn_t *turn, inbox_t *inbox)
{
    for (size_t i = inbox->count; i-- > inbox->handed;) {
        if (inbox->items[i].ticket) {
            loka_answer_error(turn, inbox->items[i].ticket, LOKA_UNAVAILABLE, absence(turn));
            inbox_remove(inbox, i, 1);
        }
    }
}

static loka_status_t lapse(loka_turn_t *turn)
{
    module_t *module = loka_self(turn);
    module->is_absent = true;
    if (module->inbox)
        refuse_waiting_calls(turn, module->inbox);
    return LOKA_OK;
}

/* Nobody can say what became of all that the program was handed, so none of it is handed again. */
static loka_status_t end_session(loka_turn_t *turn)
{
    module_t *module = loka_self(turn);
    inbox_t *inbox = module->inbox;
    if (module->poll)
        loka_answer(turn, module->poll, loka_void());
    module->session = module->poll = 0;
    if (!inbox)
        return LOKA_OK;
    const char *why =
        loka_format(turn, "the program of %s ended before it answered", loka_name(turn));
    for (size_t i = 0; i < inbox->open_count; i++)
        loka_answer_error(turn, inbox->open[i], LOKA_UNKNOWN, why);
    for (size_t i = 0; i < inbox->handed; i++)
        inbox->lost += inbox->items[i].ticket ? 0 : 1 + inbox->items[i].missed;
    inbox_remove(inbox, 0, inbox->handed);
    inbox->open_count = inbox->handed = 0;
    inbox->taken = 0;
    return LOKA_OK;
}

static loka_status_t detached(loka_turn_t *turn)
{
    end_session(turn);
    return lapse(turn);
}

/* ---- The program's side ---- */

static loka_status_t serve(loka_turn_t *turn)
{
    module_t *module = loka_self(turn);
    loka_value_t offer = loka_argument(turn, 1);
    if (loka_argument(turn, 0).integer == 0)
        return loka_fail(turn, LOKA_BAD_ARGUMENT, "a session is any number but 0");
    end_session(turn);
    module->session = loka_argument(turn, 0).integer;
    module->methods = loka_value_get(offer, "methods");
    module->consumes = loka_value_get(offer, "consumes");
    module->produces = loka_value_get(offer, "produces");
    expect_program(turn);
    return loka_reply(turn, loka_text(loka_environment(turn)));
}

/* Checks the session, and forgets what the program says that it has taken. */
static loka_status_t acknowledge(loka_turn_t *turn)
{
    module_t *module = loka_self(turn);
    if (!module->session)
        return loka_fail(turn, LOKA_NOT_FOUND, "no program serves %s", loka_name(turn));
    if (loka_argument(turn, 0).integer != module->session)
        return loka_refuse(turn, "another program now serves the module %s", loka_name(turn));
    inbox_t *inbox = inbox_of(module);
    int64_t taken = loka_argument(turn, 1).integer;
    if (taken <= inbox->taken)
        return LOKA_OK;
    size_t count = (size_t)(taken - inbox->taken);
    count = count < inbox->handed ? count : inbox->handed;
    inbox_remove(inbox, 0, count);
    inbox->handed -= count;
    inbox->taken = taken;
    return LOKA_OK;
}

static loka_status_t fetch(loka_turn_t *turn)
{
    module_t *module = loka_self(turn);
    loka_status_t status = acknowledge(turn);
    if (status != LOKA_OK)
        return status;
    module->poll = loka_defer(turn);
    expect_program(turn);
    return module->inbox->count ? end_poll(turn) : loka_timer_start(turn, "end_poll", poll_s);
}

static loka_status_t answer(loka_turn_t *turn)
{
    module_t *module = loka_self(turn);
    loka_ticket_t ticket = loka_argument(turn, 0).integer;
    loka_status_t status = (loka_status_t)loka_argument(turn, 1).integer;
    loka_value_t value = loka_argument(turn, 2);
    /* A ticket holds throughout the cluster, so only this module's own may be answered here. */
    if (!module->inbox || !inbox_close_call(module->inbox, ticket))
        return LOKA_OK;
    return status == LOKA_OK ? loka_answer(turn, ticket, value)
                             : loka_answer_error(turn, ticket, status, loka_value_text(value, ""));
}

/* What the program has not taken waits for the next one. */
static loka_status_t leave(loka_turn_t *turn)
{
    module_t *module = loka_self(turn);
    loka_status_t status = acknowledge(turn);
    if (status != LOKA_OK)
        return status;
    for (size_t i = 0; i < module->inbox->handed; i++)
        inbox_close_call(module->inbox, module->inbox->items[i].ticket);
    module->inbox->handed = 0;
    return end_session(turn);
}

/* ---- The world's side ---- */

static loka_status_t take_event(loka_turn_t *turn)
{
    module_t *module = loka_self(turn);
    int64_t missed = module->lost + loka_events_missed(turn);
    loka_value_t content =
        LOKA_LIST_OF(loka_text(loka_event_name(turn)), loka_argument(turn, 0),
                     loka_text(loka_caller(turn)), loka_int(loka_caller_role(turn)));
    bool is_kept = !module->is_absent && inbox_add(inbox_of(module), content, 0, missed);
    module->lost = is_kept ? 0 : missed + 1;
    return is_kept ? end_poll(turn) : LOKA_OK;
}

static loka_status_t take_call(loka_turn_t *turn)
{
    module_t *module = loka_self(turn);
    const char *method = loka_argument(turn, 0).text, *caller = loka_caller(turn);
    loka_role_t role = loka_caller_role(turn);
    if (role == LOKA_VISITOR && *caller && !strcmp(caller, loka_holder(turn)))
        role = LOKA_HOLDER;
    loka_value_t needed = loka_value_get(module->methods, method);
    if (module->is_absent)
        return loka_fail(turn, LOKA_UNAVAILABLE, "%s", absence(turn));
    if (module->session && needed.type == LOKA_VOID)
        return loka_fail(turn, LOKA_NO_METHOD,
                         "%s has no method '%s'; `loka get %s module.methods` lists its program's",
                         loka_name(turn), method, loka_name(turn));
    /* This only keeps visitors out of the inbox. The program checks roles again. */
    if (role < LOKA_BUILDER && role < loka_value_int(needed, LOKA_BUILDER))
        return loka_fail(turn, LOKA_FORBIDDEN, "'%s' on %s is not for visitors", method,
                         loka_name(turn));
    loka_value_t content =
        LOKA_LIST_OF(loka_text(method), loka_argument(turn, 1), loka_text(caller), loka_int(role));
    if (!inbox_fits(content))
        return loka_fail(turn, LOKA_TOO_LARGE, "a call to a module can take %d MiB, nested %d deep",
                         INBOX_BYTES_MAX >> 20, INBOX_DEPTH_MAX - 1);
    if (!inbox_add(inbox_of(module), content, loka_defer(turn), 0))
        return loka_fail(turn, LOKA_BUSY, "the program of %s has too much waiting",
                         loka_name(turn));
    return end_poll(turn);
}

/* ---- Storing ---- */

static loka_status_t snapshot(loka_turn_t *turn)
{
    const module_t *module = loka_self(turn);
    loka_value_t others = loka_argument(turn, 0);
    loka_entry_t *entries = loka_allocate(turn, (others.count + 1) * sizeof *entries);
    for (size_t i = 0; i < others.count; i++)
        entries[i] = others.entries[i];
    entries[others.count] = (loka_entry_t){
        "module",
        LOKA_MAP_OF({ "session", loka_int(module->session) }, { "poll", loka_int(module->poll) },
                    { "lost", loka_int(module->lost) },
                    { "inbox", module->inbox ? inbox_save(module->inbox, turn) : loka_void() })
    };
    return loka_pass(turn, "snapshot", LOKA_LIST_OF(loka_map(entries, others.count + 1)));
}

static loka_status_t restore(loka_turn_t *turn)
{
    module_t *module = loka_self(turn);
    loka_value_t saved = loka_value_get(loka_argument(turn, 0), "module");
    module->session = loka_value_int(loka_value_get(saved, "session"), 0);
    module->poll = loka_value_int(loka_value_get(saved, "poll"), 0);
    module->lost = loka_value_int(loka_value_get(saved, "lost"), 0);
    inbox_restore(inbox_of(module), loka_value_get(saved, "inbox"));
    return expect_program(turn);
}

static void release(void *self)
{
    inbox_free(((module_t *)self)->inbox);
}

const loka_component_t module_component = {
    .name = "module",
    .summary = "Stands in for a program in its own process",
    .size = sizeof(module_t),
    .initial = &(module_t){ .patience_s = 5 },
    .outlasts_reset = true, /* Or a logger would lose the events on either side of one. */
    .attached = expect_program,
    .detached = detached,
    .release = release,
    .attributes = {
        { LOKA_FIELD(module_t, methods) },
        { LOKA_FIELD(module_t, consumes) },
        { LOKA_FIELD(module_t, produces) },
        { LOKA_FIELD(module_t, patience_s) },
    },
    .methods = {
        { "module.serve", serve, { { "session", LOKA_INT }, { "offer", LOKA_MAP } } },
        { "module.fetch", fetch, { { "session", LOKA_INT }, { "taken", LOKA_INT } } },
        { "module.leave", leave, { { "session", LOKA_INT }, { "taken", LOKA_INT } } },
        { "module.answer", answer,
          { { "ticket", LOKA_INT }, { "status", LOKA_INT }, { "value", LOKA_ANY, true } } },
        { "module.ended", end_session, .role = LOKA_ADMIN },
        { "*", take_call, { { "method", LOKA_TEXT }, { "arguments", LOKA_LIST } },
          .role = LOKA_VISITOR },
        { "end_poll", end_poll, .role = LOKA_PRIVATE },
        { "lapse", lapse, .role = LOKA_PRIVATE },
    },
    .filters = { { "snapshot", snapshot }, { "restore", restore } },
    .consumes = { { "consumes", take_event, LOKA_ANY, .by_attribute = true } },
    .produces = { { "produces", LOKA_ANY, .by_attribute = true } },
};

/* Carries out a plan, a wave of pipelined calls at a time. */
#include "base/status.h"
#include "value/check.h"
#include "world/changes.h"
#include "world/connections.h"
#include "world/plan.h"

typedef struct {
    loka_step_t **items;
    size_t count;
} wave_t;

static void send_later(loka_plan_t *plan, loka_step_t *step, const char *name, const char *method,
                       loka_value_t arguments)
{
    LOKA_PUSH(plan->errands, (loka_errand_t){ name, method, arguments, step });
}

/* Runs the errands that wait, and hands over each one's outcome. */
static loka_status_t run(loka_plan_t *plan, void (*on_outcome)(loka_plan_t *plan, loka_step_t *step,
                                                               const loka_errand_t *errand))
{
    LOKA_TRY(loka_remote_run(plan->remote, &plan->errands));
    LOKA_EACH (errand, plan->errands)
        on_outcome(plan, errand->owner, errand);
    plan->errands.count = 0;
    return LOKA_OK;
}

static void fail(loka_plan_t *plan, loka_step_t *step, const char *action, const char *cause)
{
    loka_tally_note(plan->tally, plan->world->file, step->wanted, "cannot %s '%s': %s", action,
                    step->name, cause);
    plan->tally->failed++;
    step->is_settled = true;
}

static const char *cause_of(const loka_errand_t *errand)
{
    return loka_value_text(errand->result, loka_status_name(errand->status));
}

static loka_value_t home_of(const loka_world_entity_t *entity)
{
    return loka_text(loka_value_text(loka_value_get(entity->description, "in"), ""));
}

/* ---- Arriving ---- */

static void on_record(loka_plan_t *plan, loka_step_t *step, const loka_errand_t *errand)
{
    if (errand->status == LOKA_OK)
        step->record = errand->result;
    else
        fail(plan, step, "bring back", cause_of(errand));
}

static void create(loka_plan_t *plan, loka_step_t *step)
{
    const loka_remote_t *remote = plan->remote;
    if (step->record.type != LOKA_VOID) {
        loka_value_t description =
            LOKA_MAP_OF({ "name", loka_text(step->name) }, { "record", step->record });
        send_later(plan, step, "/nodes", "create",
                   loka_value_clone(remote->arena, LOKA_LIST_OF(description)));
    } else if (step->wanted) {
        send_later(plan, step, NULL, NULL, step->wanted->description);
    } else {
        step->after = loka_void();
        step->is_settled = true;
    }
}

static void on_created(loka_plan_t *plan, loka_step_t *step, const loka_errand_t *errand)
{
    bool is_revival = step->record.type != LOKA_VOID, exists = errand->status == LOKA_NAME_IN_USE;
    if (exists && is_revival && !loka_is_marked(step->before, "unfinished")) {
        fail(plan, step, "bring back", "another entity has taken the name; destroy that one");
    } else if (!exists && errand->status != LOKA_OK) {
        fail(plan, step, is_revival ? "bring back" : "create", cause_of(errand));
    } else if (is_revival || exists) {
        /* One that was made by hand, or by an apply that was cut off, is taken over. */
        loka_arena_t *arena = plan->remote->arena;
        step->is_present = true;
        step->is_settled = !step->wanted;
        if (!step->wanted)
            step->after = loka_void();
        else if (is_revival)
            step->after =
                loka_without_mark(arena, loka_without_mark(arena, step->before, "aside"), "guest");
        plan->tally->revived += is_revival;
    } else {
        step->after = step->wanted->description;
        step->is_settled = true;
        plan->tally->created++;
    }
}

static void update(loka_plan_t *plan, loka_step_t *step)
{
    loka_arena_t *arena = plan->remote->arena;
    loka_value_t reached = loka_value_get(step->before, "reached");
    loka_value_t *befores = LOKA_ARENA_NEW(arena, loka_value_t, reached.count + 1);
    bool is_stranger =
        loka_is_marked(step->after, "aside") && !loka_is_marked(step->after, "unfinished");
    befores[0] = is_stranger ? loka_void() : step->before;
    for (size_t i = 0; i < reached.count; i++)
        befores[i + 1] = reached.items[i];
    loka_value_t changes = loka_changes_between(arena, loka_list(befores, reached.count + 1),
                                                step->wanted->description);
    /* A record names the environment that it was last in, which may have gone since. */
    if (step->record.type != LOKA_VOID && step->wanted->rank)
        changes = loka_value_with(arena, changes, "in", home_of(step->wanted));
    if (changes.count)
        send_later(plan, step, step->name, "loka.update",
                   loka_remote_argument(plan->remote, changes));
    else
        step->after = step->wanted->description;
}

static void on_updated(loka_plan_t *plan, loka_step_t *step, const loka_errand_t *errand)
{
    if (errand->status == LOKA_OK)
        plan->tally->changed += step->record.type == LOKA_VOID;
    else if (errand->status == LOKA_NO_ENTITY)
        loka_tally_note(plan->tally, plan->world->file, step->wanted,
                        "'%s' was destroyed, and stays so; `loka reset` brings it back",
                        step->name);
    else
        fail(plan, step, "change", cause_of(errand));
    if (!step->is_settled)
        step->after = step->wanted->description;
}

static loka_status_t arrive(loka_plan_t *plan, wave_t wave)
{
    LOKA_EACH (step, wave)
        if (loka_is_marked((*step)->before, "aside"))
            send_later(
                plan, *step, "/naming", "fetch",
                loka_value_clone(plan->remote->arena,
                                 LOKA_LIST_OF(loka_text("aside"), loka_text((*step)->name))));
    LOKA_TRY(run(plan, on_record));
    LOKA_EACH (step, wave)
        if (!(*step)->is_present && !(*step)->is_settled)
            create(plan, *step);
    LOKA_TRY(run(plan, on_created));
    LOKA_EACH (step, wave)
        if (!(*step)->is_settled)
            update(plan, *step);
    return run(plan, on_updated);
}

static size_t rank_of(const loka_step_t *step)
{
    return step->wanted ? step->wanted->rank : SIZE_MAX;
}

static loka_status_t arrive_by_rank(loka_plan_t *plan)
{
    loka_step_t **steps = plan->arriving.items;
    for (size_t first = 0, end = 0; first < plan->arriving.count; first = end) {
        while (end < plan->arriving.count && rank_of(steps[end]) == rank_of(steps[first]))
            end++;
        LOKA_TRY(arrive(plan, (wave_t){ steps + first, end - first }));
    }
    return LOKA_OK;
}

/* ---- Leaving ---- */

static void on_shelved(loka_plan_t *plan, loka_step_t *step, const loka_errand_t *errand)
{
    if (errand->status != LOKA_OK && errand->status != LOKA_NO_ENTITY) {
        fail(plan, step, "set aside", cause_of(errand));
        return;
    }
    loka_arena_t *arena = plan->remote->arena;
    step->after = loka_value_with(arena, loka_without_mark(arena, step->before, "unfinished"),
                                  "aside", loka_bool(true));
    plan->tally->set_aside += errand->status == LOKA_OK;
}

/* Shelves the environments among the leavers, or else the others. */
static loka_status_t shelve(loka_plan_t *plan, bool environments)
{
    LOKA_EACH (step, plan->leaving) {
        if (!(*step)->is_settled &&
            loka_is_marked((*step)->before, "environment") == environments) {
            (*step)->is_settled = true;
            send_later(plan, *step, (*step)->name, "loka.shelve", loka_void());
        }
    }
    return run(plan, on_shelved);
}

static void on_evicted(loka_plan_t *plan, loka_step_t *step, const loka_errand_t *errand)
{
    if (errand->status != LOKA_OK && errand->status != LOKA_NO_ENTITY)
        fail(plan, step, "empty", cause_of(errand));
}

/* The file's entities go home, transient ones end, and the rest leave with the environment. */
static loka_status_t empty_environment(loka_plan_t *plan, loka_step_t *environment)
{
    const loka_remote_t *remote = plan->remote;
    loka_listing_t members;
    LOKA_TRY(loka_remote_list(remote, environment->name, &members));
    loka_definitions_t intents = { 0 };
    LOKA_EACH (member, members) {
        const loka_world_entity_t *wanted = loka_names_get(&plan->world->by_name, member->name);
        if (wanted) {
            loka_value_t home = home_of(wanted);
            send_later(plan, environment, member->name, "loka.update",
                       loka_value_clone(remote->arena, LOKA_LIST_OF(LOKA_MAP_OF({ "in", home }))));
        } else if (member->is_transient) {
            send_later(plan, environment, member->name, "destroy", loka_void());
        } else {
            loka_value_t guest =
                LOKA_MAP_OF({ "in", loka_text(environment->name) }, { "guest", loka_bool(true) },
                            { "aside", loka_bool(true) });
            loka_step_t *step =
                loka_step_new(plan, member->name, loka_value_clone(remote->arena, guest));
            LOKA_PUSH(plan->leaving, step);
            LOKA_PUSH(intents, loka_step_intent(plan, step));
        }
    }
    LOKA_TRY(loka_remote_define(remote, &intents));
    LOKA_TRY(run(plan, on_evicted));
    return shelve(plan, false);
}

static loka_status_t leave(loka_plan_t *plan)
{
    LOKA_TRY(shelve(plan, false));
    for (size_t i = 0, count = plan->leaving.count; i < count; i++)
        if (loka_is_marked(plan->leaving.items[i]->before, "environment"))
            LOKA_TRY(empty_environment(plan, plan->leaving.items[i]));
    return shelve(plan, true);
}

/* ---- The whole ---- */

static void note_outcomes(const loka_steps_t *steps, loka_definitions_t *definitions)
{
    LOKA_EACH (at, *steps) {
        const loka_step_t *step = *at;
        /* The record goes first: while the mark is there, a later apply knows to ignore it. */
        if (step->record.type != LOKA_VOID && step->is_present)
            LOKA_PUSH(*definitions, (loka_definition_t){ "aside", step->name });
        LOKA_PUSH(*definitions, (loka_definition_t){ "applied", step->name, step->after });
    }
}

static loka_status_t carry_out(loka_plan_t *plan, loka_definitions_t *first,
                               loka_definitions_t *last)
{
    LOKA_TRY(loka_plan_make(plan));
    LOKA_TRY(loka_plan_catalogue(plan, first, last));
    LOKA_EACH (step, plan->arriving)
        LOKA_PUSH(*first, loka_step_intent(plan, *step));
    LOKA_EACH (step, plan->leaving)
        LOKA_PUSH(*first, loka_step_intent(plan, *step));
    LOKA_TRY(loka_remote_define(plan->remote, first));

    LOKA_TRY(loka_connections_withdraw(plan->world, plan->remote, plan->tally));
    LOKA_TRY(arrive_by_rank(plan));
    LOKA_TRY(leave(plan));

    note_outcomes(&plan->arriving, last);
    note_outcomes(&plan->leaving, last);
    LOKA_TRY(loka_remote_define(plan->remote, last));
    loka_plan_await_processes(plan);
    LOKA_TRY(loka_connections_apply(plan->world, plan->remote, plan->tally));
    if (!plan->tally->failed)
        return LOKA_OK;
    return loka_error_set(plan->remote->error, LOKA_FAILED,
                          "%zu of the changes failed; the others are applied", plan->tally->failed);
}

loka_status_t loka_world_apply(const loka_world_t *world, const loka_remote_t *remote,
                               loka_tally_t *tally)
{
    loka_plan_t plan = { world, remote, tally };
    loka_definitions_t first = { 0 }, last = { 0 };
    loka_status_t status = carry_out(&plan, &first, &last);
    free(first.items);
    free(last.items);
    loka_plan_free(&plan);
    return status;
}

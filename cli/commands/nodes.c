/* The commands that move entities between nodes, and `resume`. */
#include "base/text.h"
#include "bus/bus.h"
#include "commands/commands.h"
#include "local/supervisor.h"
#include "members.h"

static const double poll_every_s = 0.02;

loka_status_t act_migrate(run_t *run)
{
    loka_value_t node;
    LOKA_TRY(loka_name_check(run_word(run, 0), &run->error));
    LOKA_TRY(members_find_node(run, run_word(run, 1), &node));
    return run_ask(run, run_word(run, 0), "loka.migrate", LOKA_LIST_OF(loka_value_get(node, "id")),
                   NULL);
}

typedef bool condition_t(loka_arena_t *arena, loka_value_t status, const void *context);

/* Asks naming until the condition holds. Gives up when the table stays the same for too long. */
static loka_status_t await(run_t *run, condition_t *holds, const void *context)
{
    loka_arena_t arena = { 0 };
    loka_remote_t remote = { run->remote.client, &arena, &run->error };
    loka_status_t outcome = LOKA_OK;
    int64_t version = -1;
    for (double changed_s = 0; outcome == LOKA_OK; pause_for(poll_every_s)) {
        loka_value_t status;
        loka_arena_reset(&arena);
        outcome = loka_remote_ask(&remote, "/naming", "status", loka_void(), &status);
        if (outcome != LOKA_OK || holds(&arena, status, context))
            break;
        double now_s = loka_clock_now().steady_s;
        int64_t latest = loka_value_int(loka_value_get(status, "version"), 0);
        if (latest != version)
            changed_s = now_s;
        version = latest;
        if (now_s - changed_s > run->timeout_s)
            outcome = run_fail(
                run, "the nodes have made no progress for %g s; see `loka status` and `loka logs`",
                run->timeout_s);
    }
    loka_arena_free(&arena);
    return outcome;
}

static bool has_left(loka_arena_t *arena, loka_value_t status, const void *id)
{
    loka_value_t nodes = members_of_kind(arena, status, "node");
    LOKA_EACH (node, nodes)
        if (!strcmp(text_of(*node, "id"), id))
            return false;
    return true;
}

loka_status_t act_drain(run_t *run)
{
    loka_value_t node, status;
    LOKA_TRY(members_find_node(run, run_word(run, 0), &node));
    LOKA_TRY(run_ask(run, "/naming", "status", loka_void(), &status));
    const char *id = text_of(node, "id");
    if (members_of_kind(&run->arena, status, "node").count == 1)
        return run_fail(run,
                        "%s is the only node, so its entities have nowhere to go; start another "
                        "first, or use `loka down`",
                        id);
    run_be_patient(run);
    LOKA_TRY(run_ask(run, loka_arena_format(&run->arena, "/%s", id), "drain", loka_void(), NULL));
    return await(run, has_left, id);
}

static bool is_scaled(loka_arena_t *arena, loka_value_t status, const void *count)
{
    size_t wanted = (size_t)(*(const long *)count);
    /* The supervisor counts a drained node until its process has ended. */
    if (members_of_kind(arena, status, "node").count < wanted)
        supervisor_remind_to_scale();
    return members_are_balanced(arena, status, wanted);
}

loka_status_t act_scale(run_t *run)
{
    long count = 0;
    LOKA_TRY(run_number(run, "the number of nodes", run_word(run, 0), 1, NODES_MAX, &count));
    LOKA_TRY(run_connect(run));
    LOKA_TRY(supervisor_ask_to_scale(&run->arena, count, &run->error));
    run_be_patient(run);
    return await(run, is_scaled, &count);
}

loka_status_t act_resume(run_t *run)
{
    loka_value_t shelf;
    loka_suggestion_t suggestion = { run_word(run, 0) };
    LOKA_TRY(run_connect(run));
    LOKA_TRY(loka_remote_read(&run->remote, "suspended", &shelf));
    for (size_t i = 0; i < shelf.count; i++) {
        loka_suggestion_offer(&suggestion, shelf.entries[i].key);
        if (strcmp(shelf.entries[i].key, suggestion.wanted) != 0)
            continue;
        loka_definitions_t removal = { 0 };
        LOKA_PUSH(removal, (loka_definition_t){ "suspended", suggestion.wanted });
        return loka_remote_define(&run->remote, &removal);
    }
    return run_fail(run, "the component '%s' is not suspended%s", suggestion.wanted,
                    loka_suggestion_hint(&suggestion));
}

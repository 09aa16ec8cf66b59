/* What goes on after a turn: calls between entities, deferred answers and jobs. */
#include "components/trial.h"

extern const loka_component_t clerk_component;

static void start_with_clerks(void)
{
    START(.components = { &clerk_component }, .job_s = 1);
    CREATE("{name: ann, components: {clerk: {}}}");
    CREATE("{name: bob, components: {clerk: {}}}");
    CREATE("{name: clicks, components: {counter: {}}}");
}

#define RESULT(outcome) trial_result(outcome, __FILE__, __LINE__)

TestSuite(later, .init = start_with_clerks, .fini = trial_end);

Test(later, a_result_comes_back_with_its_context)
{
    CALL("ann", "ask clicks, add, 4");
    EXPECT(GET("ann", "clerk.heard"), "[4, clicks]");
    EXPECT(GET("ann", "clerk.trouble"), "''");
}

Test(later, a_failure_comes_back_in_its_place)
{
    CALL("ann", "ask nobody, add, 4");
    EXPECT(GET("ann", "clerk.heard"), "[null, nobody]");
    EXPECT(GET("ann", "clerk.trouble"), "no_entity");
    CALL("ann", "ask clicks, add, four");
    EXPECT(GET("ann", "clerk.trouble"), "bad_argument");
}

Test(later, another_entitys_outcome_can_be_the_answer)
{
    EXPECT(CALL("ann", "forward bob, forward, clicks, add, 2"), "2");
    CALL_FAILS(LOKA_NO_METHOD, "subtract", "ann", "forward clicks, subtract");
}

Test(later, entities_call_as_builders_under_their_own_names)
{
    CALL("ann", "ask bob, wait");
    EXPECT(GET("bob", "clerk.last_caller"), "ann");
    CALL_FAILS(LOKA_FORBIDDEN, "", "ann", "forward bob, loka.migrate, node-2");
}

Test(later, a_deferred_call_waits_while_the_entity_goes_on)
{
    const loka_kit_outcome_t *first = loka_kit_call(kit, "ann", "wait");
    ADVANCE(1);
    cr_assert(first->is_waiting);
    CALL("ann", "serve {tea: 2}");
    EXPECT(RESULT(first), "{tea: 2}");

    const loka_kit_outcome_t *second = loka_kit_call(kit, "ann", "wait");
    CALL("ann", "turn_away");
    EXPECT_ERROR(second, LOKA_REFUSED, "closed for lunch");
}

Test(later, a_deferred_call_is_answered_once)
{
    const loka_kit_outcome_t *outcome = loka_kit_call(kit, "ann", "wait");
    CALL("ann", "serve first");
    loka_kit_call(kit, "ann", "serve second");
    EXPECT(RESULT(outcome), "first");
}

Test(later, a_call_that_is_never_answered_ends_as_unknown_at_its_deadline)
{
    CALL("ann", "ask bob, wait");
    ADVANCE(19);
    EXPECT(GET("ann", "clerk.heard"), "null");
    ADVANCE(2);
    EXPECT(GET("ann", "clerk.trouble"), "unknown");
}

Test(later, a_result_for_an_entity_that_has_gone_reaches_no_namesake)
{
    CALL("ann", "ask bob, wait");
    CALL("ann", "destroy");
    CREATE("{name: ann, components: {clerk: {}}}");
    CALL("bob", "serve 7");
    EXPECT(GET("ann", "clerk.heard"), "null");
}

Test(later, tickets_and_awaited_results_hold_through_a_restart)
{
    CALL("ann", "ask bob, wait");
    loka_kit_restart(kit);
    CALL("bob", "serve 7");
    EXPECT(GET("ann", "clerk.heard"), "[7, bob]");
}

Test(later, a_job_runs_beside_the_entity_and_reports_its_progress)
{
    const loka_kit_outcome_t *outcome = loka_kit_call(kit, "ann", "sum 100");
    EXPECT(CALL("ann", "forward clicks, add, 1"), "1");
    cr_assert(outcome->is_waiting);
    ADVANCE(1);
    EXPECT(RESULT(outcome), "5050");
    EXPECT(GET("ann", "clerk.fraction"), "1");
    cr_assert(loka_kit_is_idle(kit));
}

Test(later, a_job_can_refuse)
{
    const loka_kit_outcome_t *outcome = loka_kit_call(kit, "ann", "sum -1");
    ADVANCE(1);
    EXPECT_ERROR(outcome, LOKA_REFUSED, "cannot count down");
}

Test(later, an_unfinished_job_starts_again_after_a_restart)
{
    const loka_kit_outcome_t *outcome = loka_kit_call(kit, "ann", "sum 10");
    ADVANCE(0.5);
    loka_kit_restart(kit);
    ADVANCE(0.75);
    cr_assert(outcome->is_waiting);
    ADVANCE(0.25);
    EXPECT(RESULT(outcome), "55");
}

Test(later, results_for_a_component_that_has_gone_reach_no_later_one)
{
    CALL("ann", "ask bob, wait");
    loka_kit_call(kit, "ann", "sum 10");
    CALL("ann", "detach clerk");
    CALL("ann", "attach clerk");
    CALL("bob", "serve 7");
    ADVANCE(2);
    EXPECT(GET("ann", "clerk.heard"), "null");
    EXPECT(GET("ann", "clerk.fraction"), "0");
}

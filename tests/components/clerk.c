/* A component that waits for things. The kit's tests link it, and a real cluster loads it. */
#include <loka/component.h>

typedef struct {
    loka_ticket_t ticket;
    loka_value_t heard;
    const char *trouble, *last_caller;
    double fraction;
} clerk_t;

static loka_status_t clerk_wait(loka_turn_t *turn)
{
    clerk_t *clerk = loka_self(turn);
    clerk->ticket = loka_defer(turn);
    clerk->last_caller = loka_caller(turn);
    return LOKA_OK;
}

static loka_status_t clerk_serve(loka_turn_t *turn)
{
    const clerk_t *clerk = loka_self(turn);
    return loka_answer(turn, clerk->ticket, loka_argument(turn, 0));
}

static loka_status_t clerk_turn_away(loka_turn_t *turn)
{
    const clerk_t *clerk = loka_self(turn);
    return loka_answer_error(turn, clerk->ticket, LOKA_REFUSED, "closed for lunch");
}

static loka_call_t call_from_arguments(loka_turn_t *turn)
{
    loka_value_t all = loka_arguments(turn);
    return (loka_call_t){ all.items[0].text, all.items[1].text,
                          loka_list(all.items + 2, all.count - 2), .timeout_s = 20 };
}

static loka_status_t clerk_ask(loka_turn_t *turn)
{
    loka_call_t call = call_from_arguments(turn);
    call.then = "hear";
    call.context = loka_text(call.to);
    return loka_call(turn, &call);
}

static loka_status_t clerk_forward(loka_turn_t *turn)
{
    loka_call_t call = call_from_arguments(turn);
    call.answers = true;
    return loka_call(turn, &call);
}

static loka_status_t clerk_hear(loka_turn_t *turn)
{
    clerk_t *clerk = loka_self(turn);
    const loka_error_t *failure = loka_failure(turn);
    clerk->heard = loka_arguments(turn);
    clerk->trouble = failure ? loka_status_name(failure->status) : "";
    return LOKA_OK;
}

static loka_status_t clerk_sum(loka_turn_t *turn)
{
    return loka_job_start(turn, "summing", loka_argument(turn, 0), loka_int(loka_defer(turn)));
}

static loka_status_t run_summing(loka_job_t *job)
{
    int64_t last = loka_job_input(job).integer, sum = 0;
    if (last < 0)
        return loka_job_refuse(job, "cannot count down");
    for (int64_t i = 1; i <= last && loka_job_progress(job, (double)i / (double)last); i++)
        sum += i;
    return loka_job_reply(job, loka_int(sum));
}

static loka_status_t clerk_summed(loka_turn_t *turn)
{
    const loka_error_t *failure = loka_failure(turn);
    loka_ticket_t ticket = loka_argument(turn, 1).integer;
    return failure ? loka_answer_error(turn, ticket, failure->status, failure->message)
                   : loka_answer(turn, ticket, loka_argument(turn, 0));
}

static loka_status_t clerk_progress(loka_turn_t *turn)
{
    clerk_t *clerk = loka_self(turn);
    clerk->fraction = loka_value_number(loka_argument(turn, 0), -1);
    return LOKA_OK;
}

const loka_component_t clerk_component = {
    .name = "clerk",
    .size = sizeof(clerk_t),
    .attributes = {
        { LOKA_FIELD(clerk_t, ticket) },
        { LOKA_FIELD(clerk_t, heard) },
        { LOKA_FIELD(clerk_t, trouble) },
        { LOKA_FIELD(clerk_t, last_caller) },
        { LOKA_FIELD(clerk_t, fraction) },
    },
    .methods = {
        { "wait", clerk_wait },
        { "serve", clerk_serve, { { "result", LOKA_ANY } } },
        { "turn_away", clerk_turn_away },
        { "ask", clerk_ask, { { "to", LOKA_TEXT }, { "method", LOKA_TEXT } }, .variadic = true },
        { "forward", clerk_forward, { { "to", LOKA_TEXT }, { "method", LOKA_TEXT } },
          .variadic = true },
        { "sum", clerk_sum, { { "last", LOKA_INT } } },
        { "hear", clerk_hear, .variadic = true, .role = LOKA_PRIVATE },
        { "summed", clerk_summed, .variadic = true, .role = LOKA_PRIVATE },
        { "progress", clerk_progress, .variadic = true, .role = LOKA_PRIVATE },
    },
    .jobs = { { "summing", run_summing, "summed", "progress" } },
};

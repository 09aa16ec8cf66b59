/* Has business under way for as long as a test likes: a caller, a call and a job. */
#include <loka/component.h>

#include <unistd.h>

typedef struct {
    loka_ticket_t ticket;
    int64_t heard, jobs_done;
} clerk_t;

static loka_status_t clerk_hold(loka_turn_t *turn)
{
    ((clerk_t *)loka_self(turn))->ticket = loka_defer(turn);
    return LOKA_OK;
}

static loka_status_t clerk_release(loka_turn_t *turn)
{
    return loka_answer(turn, ((clerk_t *)loka_self(turn))->ticket, loka_argument(turn, 0));
}

static loka_status_t clerk_consult(loka_turn_t *turn)
{
    return loka_call(turn, &(loka_call_t){ loka_argument(turn, 0).text, "hold", .then = "hear",
                                           .timeout_s = 60 });
}

static loka_status_t clerk_hear(loka_turn_t *turn)
{
    ((clerk_t *)loka_self(turn))->heard += loka_value_int(loka_argument(turn, 0), -1);
    return LOKA_OK;
}

static loka_status_t await_file(loka_job_t *job)
{
    while (access(loka_job_input(job).text, F_OK) != 0 && loka_job_progress(job, 0))
        usleep(10000);
    return LOKA_OK;
}

static loka_status_t clerk_work(loka_turn_t *turn)
{
    return loka_job_start(turn, "await_file", loka_argument(turn, 0), loka_void());
}

static loka_status_t clerk_finish(loka_turn_t *turn)
{
    ((clerk_t *)loka_self(turn))->jobs_done += !loka_failure(turn);
    return LOKA_OK;
}

const loka_component_t clerk_component = {
    .name = "clerk",
    .size = sizeof(clerk_t),
    .attributes = { { LOKA_FIELD(clerk_t, ticket) },
                    { LOKA_FIELD(clerk_t, heard) },
                    { LOKA_FIELD(clerk_t, jobs_done) } },
    .methods = { { "hold", clerk_hold },
                 { "release", clerk_release, { { "result", LOKA_INT } } },
                 { "consult", clerk_consult, { { "clerk", LOKA_TEXT } } },
                 { "work", clerk_work, { { "until_file", LOKA_TEXT } } },
                 { "hear", clerk_hear, .variadic = true, .role = LOKA_PRIVATE },
                 { "finish", clerk_finish, .variadic = true, .role = LOKA_PRIVATE } },
    .jobs = { { "await_file", await_file, "finish" } },
};

#include "base/memory.h"
#include "host/workers.h"
#include "support/support.h"

#include <sched.h>

static _Atomic int begun;
static uv_loop_t loop;
static uv_thread_t loop_thread;
static int handed_back;

static void on_done(void *context, loka_job_t *job)
{
    (void)context;
    uv_thread_t self = uv_thread_self();
    cr_assert(uv_thread_equal(&self, &loop_thread));
    loka_buffer_free(&job->output);
    handed_back++;
}

static loka_workers_t *start(size_t threads)
{
    loop_thread = uv_thread_self();
    uv_loop_init(&loop);
    return loka_workers_new(&(loka_workers_options_t){ &loop, threads, on_done });
}

static void finish(loka_workers_t *workers)
{
    loka_workers_destroy(&workers);
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_assert(eq(int, uv_loop_close(&loop), 0));
}

/* Ends only if three run at once. */
static loka_status_t meet(loka_job_t *job)
{
    for (begun++; begun < 3;)
        sched_yield();
    return loka_job_reply(job, loka_int(1));
}

static loka_status_t run_until_cancelled(loka_job_t *job)
{
    for (begun++; loka_job_progress(job, 0.5);)
        sched_yield();
    return loka_job_refuse(job, "cancelled");
}

Test(workers, jobs_run_side_by_side_and_come_back_on_the_loop, .timeout = TEST_PATIENCE_S)
{
    loka_workers_t *workers = start(3);
    static const loka_job_type_t type = { "meet", meet };
    static loka_job_t jobs[40];
    for (size_t i = 0; i < LOKA_COUNT(jobs); i++) {
        jobs[i] = (loka_job_t){ &type, "tester" };
        loka_workers_submit(workers, &jobs[i]);
    }
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_assert(eq(int, handed_back, LOKA_COUNT(jobs)));
    cr_assert(eq(int, begun, LOKA_COUNT(jobs)));
    finish(workers);
}

Test(workers, destroying_cancels_what_runs_and_never_begins_what_waits)
{
    loka_workers_t *workers = start(1);
    static const loka_job_type_t type = { "spin", run_until_cancelled };
    loka_job_t running = { &type, "tester" }, waiting = { &type, "tester" };
    loka_workers_submit(workers, &running);
    loka_workers_submit(workers, &waiting);
    TEST_WAIT_UNTIL(begun == 1);
    finish(workers);
    cr_assert(eq(int, handed_back, 2));
    cr_assert(eq(int, begun, 1));
    cr_assert(eq(int, running.status, LOKA_REFUSED));
    cr_assert(eq(int, waiting.status, LOKA_FAILED));
}

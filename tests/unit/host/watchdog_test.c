/* The watchdog ends its process, so each case runs in a child that reports through a pipe. */
#include "host/watchdog.h"
#include "host/workers.h"
#include "support/support.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    void (*deed)(void);
    bool is_outside; /* Of components' code. */
    void (*after_report)(void);
    double turn_limit_s, job_limit_s;
} case_t;

typedef struct {
    pid_t pid;
    int reports;
} child_t;

typedef struct {
    int status; /* 128 and the signal's number, if one ended it. */
    char report[400];
} ending_t;

static loka_activity_t activity;
static int report_file;

static void on_blame(void *context, const char *component, const char *method, const char *entity,
                     const char *cause)
{
    const case_t *trial = context;
    dprintf(report_file, "%s %s %s: %s", component, method, entity, cause);
    if (trial->after_report)
        trial->after_report();
}

static child_t start(case_t trial)
{
    int ends[2];
    cr_assert(eq(int, pipe(ends), 0));
    pid_t pid = fork();
    if (pid) {
        close(ends[1]);
        return (child_t){ pid, ends[0] };
    }
    report_file = ends[1];
    close(STDERR_FILENO); /* A sanitizer would describe the faults that are meant. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
    alarm(TEST_PATIENCE_S);
    loka_watchdog_start(&(loka_watchdog_options_t){ on_blame, &trial, trial.turn_limit_s,
                                                    trial.job_limit_s, .report_limit_s = 0.5 });
    loka_watchdog_watch(&activity);
    activity.method = "open";
    activity.entity = "gate";
    activity.component = trial.is_outside ? NULL : "door";
    trial.deed();
    activity.component = NULL;
    loka_watchdog_unwatch();
    loka_watchdog_stop();
    _exit(0);
}

static ending_t finish(child_t child)
{
    ending_t ending = { 0 };
    int status;
    cr_assert(eq(int, waitpid(child.pid, &status, 0), child.pid));
    cr_assert(read(child.reports, ending.report, sizeof ending.report - 1) >= 0);
    close(child.reports);
    ending.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return ending;
}

static void expect_blame(case_t trial, const char *who, const char *cause)
{
    ending_t ending = finish(start(trial));
    cr_assert(eq(int, ending.status, LOKA_EXIT_BLAMED));
    TEST_CONTAINS(ending.report, who);
    TEST_CONTAINS(ending.report, cause);
}

static void expect_no_blame(ending_t ending, int status)
{
    cr_assert(eq(str, ending.report, ""));
    cr_assert(eq(int, ending.status, status));
}

/* ---- Deeds ---- */

static void touch_forbidden_page(void)
{
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void read_past_a_file(void)
{
    *(volatile char *)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0) = 1;
}

static int descend(volatile const char *above, size_t depth)
{
    volatile char frame[512] = { *above };
    return depth ? descend(frame, depth + 1) + frame[1] : 0;
}

static void overflow_stack(void)
{
    descend("", 1);
}

static void trap(void)
{
    __builtin_trap();
}

/* Not every processor traps on a division by zero. */
static void raise_arithmetic_fault(void)
{
    raise(SIGFPE);
}

static void quit(void)
{
    exit(3);
}

static void hang(void)
{
    for (;;)
        pause();
}

static void take_many_turns(void)
{
    for (int i = 0; i < 600; i++, activity.progress++)
        usleep(2000);
}

static void stop_in_a_turn(void)
{
    raise(SIGSTOP);
    usleep(50000); /* Lets the watchdog see the same turn after the pause. */
}

static void (*job_deed)(void);

static loka_status_t do_job_deed(loka_job_t *job)
{
    job_deed();
    return loka_job_reply(job, loka_void());
}

static loka_status_t progress_slowly(loka_job_t *job)
{
    for (int i = 0; i < 600; i++, usleep(2000))
        loka_job_progress(job, i / 600.0);
    return loka_job_reply(job, loka_void());
}

static void on_job_done(void *context, loka_job_t *job)
{
    (void)context;
    loka_buffer_free(&job->output);
}

static void run_job(void)
{
    loka_job_type_t type = { "solve", job_deed ? do_job_deed : progress_slowly };
    loka_job_t job = { &type, "puzzle", "cube" };
    loka_workers_t *workers =
        loka_workers_new(&(loka_workers_options_t){ uv_default_loop(), .on_done = on_job_done });
    loka_workers_submit(workers, &job);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    loka_workers_destroy(&workers);
}

/* ---- Tests ---- */

Test(watchdog, every_kind_of_fault_is_blamed_on_the_running_component)
{
    expect_blame((case_t){ touch_forbidden_page }, "door open gate", "SIGSEGV");
    expect_blame((case_t){ overflow_stack }, "door open gate", "SIGSEGV");
    expect_blame((case_t){ read_past_a_file }, "door open gate", "SIGBUS");
    expect_blame((case_t){ raise_arithmetic_fault }, "door open gate", "SIGFPE");
    expect_blame((case_t){ trap }, "door open gate", "(SIG");
    expect_blame((case_t){ abort }, "door open gate", "SIGABRT");
    expect_blame((case_t){ quit }, "door open gate", "exit()");
}

Test(watchdog, a_turn_that_never_ends_is_blamed)
{
    expect_blame((case_t){ hang, .turn_limit_s = 0.1 }, "door open gate", "hung for 0.1 s");
}

Test(watchdog, a_busy_thread_is_not_hung)
{
    expect_no_blame(finish(start((case_t){ take_many_turns, .turn_limit_s = 0.8 })), 0);
}

Test(watchdog, a_paused_process_is_not_hung)
{
    child_t child = start((case_t){ stop_in_a_turn, .turn_limit_s = 0.8 });
    cr_assert(eq(int, waitpid(child.pid, NULL, WUNTRACED), child.pid));
    usleep(1200000); /* The length of the pause is what is being tested. */
    kill(child.pid, SIGCONT);
    expect_no_blame(finish(child), 0);
}

Test(watchdog, outside_components_things_take_their_ordinary_course)
{
    expect_no_blame(finish(start((case_t){ abort, .is_outside = true })), 128 + SIGABRT);
    ending_t ending = finish(start((case_t){ touch_forbidden_page, .is_outside = true }));
    cr_assert(eq(str, ending.report, ""));
    /* Under ASan, the ordinary course is its report. */
    cr_assert(ending.status == 128 + SIGSEGV || ending.status == 128 + SIGABRT ||
                  ending.status == 1,
              "status %d", ending.status);
}

Test(watchdog, a_signal_from_another_process_is_nobodys_fault)
{
    child_t child = start((case_t){ stop_in_a_turn });
    cr_assert(eq(int, waitpid(child.pid, NULL, WUNTRACED), child.pid));
    kill(child.pid, SIGABRT);
    kill(child.pid, SIGCONT);
    expect_no_blame(finish(child), 128 + SIGABRT);
}

Test(watchdog, the_process_ends_even_if_the_report_hangs_or_faults)
{
    expect_blame((case_t){ abort, .after_report = hang }, "door", "SIGABRT");
    expect_blame((case_t){ abort, .after_report = touch_forbidden_page }, "door", "SIGABRT");
}

Test(watchdog, a_job_that_overflows_its_stack_is_blamed)
{
    job_deed = overflow_stack;
    expect_blame((case_t){ run_job, .is_outside = true }, "puzzle solve cube", "SIGSEGV");
}

Test(watchdog, a_job_that_makes_no_progress_is_blamed)
{
    job_deed = hang;
    expect_blame((case_t){ run_job, true, .turn_limit_s = 0.1, .job_limit_s = 0.3 },
                 "puzzle solve cube", "no progress in a job for 0.3 s");
}

Test(watchdog, a_long_job_that_makes_progress_is_left_alone)
{
    expect_no_blame(
        finish(start((case_t){ run_job, true, .turn_limit_s = 0.1, .job_limit_s = 0.8 })), 0);
}

#include "host/watchdog.h"

#include "base/memory.h"

#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/queue.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum {
    TICKS_IN_TURN_LIMIT = 8,
    SIGNAL_STACK_SIZE = 256 << 10, /* Enough for ASan's handler too. */
    NANOSECONDS = 1000000000,
};

static const struct {
    int number;
    const char *cause;
} faults[] = {
    { SIGSEGV, "touched invalid memory or overflowed its stack (SIGSEGV)" },
    { SIGBUS, "touched invalid memory (SIGBUS)" },
    { SIGFPE, "divided by zero or overflowed (SIGFPE)" },
    { SIGILL, "ran an illegal instruction (SIGILL)" },
    { SIGTRAP, "hit a trap (SIGTRAP)" }, /* What SIGILL is on x86, for __builtin_trap on Arm. */
    { SIGABRT, "aborted (SIGABRT)" },
};

typedef struct watch {
    LIST_ENTRY(watch) link;
    loka_activity_t *activity;
    const loka_job_t *job;
    stack_t signal_stack, former_signal_stack;
    /* As the last tick saw it. */
    uint64_t progress;
    double fraction;
    unsigned still_ticks;
} watch_t;

typedef struct {
    char component[LOKA_NAME_MAX + 1], method[LOKA_NAME_MAX + 1], entity[LOKA_NAME_MAX + 1];
    char cause[LOKA_NAME_MAX + 1];
} blame_t;

static struct {
    loka_watchdog_options_t options;
    pthread_t thread;
    _Atomic pid_t process; /* 0 unless it runs. A forked child has the handlers, but no thread. */
    sem_t wake;
    struct sigaction former_actions[LOKA_COUNT(faults)];

    pthread_mutex_t lock; /* Over the watches. */
    LIST_HEAD(, watch) watches;

    atomic_flag is_blame_taken; /* The first to take it writes `blame`. */
    _Atomic bool is_blame_written;
    blame_t blame;
} dog = { .lock = PTHREAD_MUTEX_INITIALIZER, .is_blame_taken = ATOMIC_FLAG_INIT };

static _Thread_local watch_t *own_watch __attribute__((tls_model("initial-exec")));

/* ---- Laying the blame. Signal handlers come through here. ---- */

static void copy_name(char *to, const char *name)
{
    if (name)
        memcpy(to, name, strnlen(name, LOKA_NAME_MAX));
}

static void lay_blame(const loka_activity_t *activity, const char *component, const char *cause)
{
    if (atomic_flag_test_and_set(&dog.is_blame_taken))
        return;
    copy_name(dog.blame.component, component);
    copy_name(dog.blame.method, activity->method);
    copy_name(dog.blame.entity, activity->entity);
    copy_name(dog.blame.cause, cause);
    dog.is_blame_written = true;
    sem_post(&dog.wake);
}

/* Returns only when this thread is outside components' code. */
static void blame_this_thread(const char *cause)
{
    const char *component = own_watch ? own_watch->activity->component : NULL;
    if (!component || dog.process != getpid())
        return;
    lay_blame(own_watch->activity, component, cause);
    for (;;)
        pause();
}

static void on_fault(int number, siginfo_t *info, void *machine)
{
    (void)machine;
    size_t at = 0;
    while (faults[at].number != number)
        at++;
    bool was_sent = info->si_code <= 0;
    if (!was_sent || info->si_pid == getpid())
        blame_this_thread(faults[at].cause);

    /* A real fault happens again on return, and so reaches the former handler with its details. */
    sigaction(number, &dog.former_actions[at], NULL);
    if (was_sent || number == SIGTRAP)
        (void)raise(number);
}

static void on_exit_call(void)
{
    blame_this_thread("called exit()");
}

/* ---- The watchdog's thread ---- */

static double tick_s(void)
{
    return dog.options.turn_limit_s / TICKS_IN_TURN_LIMIT;
}

static void check(watch_t *watch)
{
    const char *component = watch->activity->component;
    uint64_t progress = watch->activity->progress;
    double fraction = watch->job ? watch->job->fraction : 0;
    bool is_still = component && progress == watch->progress && fraction == watch->fraction;
    watch->still_ticks = is_still ? watch->still_ticks + 1 : 0;
    watch->progress = progress;
    watch->fraction = fraction;

    double limit_s = watch->job ? dog.options.job_limit_s : dog.options.turn_limit_s;
    if (!is_still || watch->still_ticks * tick_s() < limit_s)
        return;
    char cause[80];
    (void)snprintf(cause, sizeof cause, "%s for %g s",
                   watch->job ? "made no progress in a job" : "hung", limit_s);
    lay_blame(watch->activity, component, cause);
}

/* Each tick is measured from its own start, so a pause of any length is one tick. */
static void sleep_one_tick(void)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long long nanoseconds = until.tv_nsec + llround(tick_s() * NANOSECONDS);
    until.tv_sec += (time_t)(nanoseconds / NANOSECONDS);
    until.tv_nsec = (long)(nanoseconds % NANOSECONDS);
    sem_clockwait(&dog.wake, CLOCK_MONOTONIC, &until);
}

static void leave(int number)
{
    (void)number;
    _exit(LOKA_EXIT_BLAMED);
}

/* The component may have taken a lock or spoiled the heap, so the report may hang or fault. */
static void report(void)
{
    struct sigaction leaving = { .sa_handler = leave };
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGALRM);
    sigaction(SIGALRM, &leaving, NULL);
    pthread_sigmask(SIG_UNBLOCK, &awaited, NULL);
    double limit_s = dog.options.report_limit_s;
    struct timeval limit = { (time_t)limit_s, (suseconds_t)(fmod(limit_s, 1) * 1e6) };
    setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = limit }, NULL);

    /* A fault from here on stops this thread as it does any other, until the alarm. */
    static loka_activity_t reporting = { .component = "" };
    static watch_t watch = { .activity = &reporting };
    own_watch = &watch;
    if (dog.options.on_blame)
        dog.options.on_blame(dog.options.context, dog.blame.component, dog.blame.method,
                             dog.blame.entity, dog.blame.cause);
    _exit(LOKA_EXIT_BLAMED);
}

static void *patrol(void *unused)
{
    while (dog.process) {
        sleep_one_tick();
        pthread_mutex_lock(&dog.lock);
        for (watch_t *watch = LIST_FIRST(&dog.watches); watch; watch = LIST_NEXT(watch, link))
            check(watch);
        pthread_mutex_unlock(&dog.lock);
        if (dog.is_blame_written)
            report();
    }
    return unused;
}

/* Signals meant for the process would cut its ticks short. */
static void start_patrol(void)
{
    sigset_t blocked, former;
    sigfillset(&blocked);
    for (size_t i = 0; i < LOKA_COUNT(faults); i++)
        sigdelset(&blocked, faults[i].number);
    pthread_sigmask(SIG_SETMASK, &blocked, &former);
    if (pthread_create(&dog.thread, NULL, patrol, NULL))
        abort();
    pthread_sigmask(SIG_SETMASK, &former, NULL);
}

void loka_watchdog_start(const loka_watchdog_options_t *options)
{
    assert(!dog.process);
    dog.options = *options;
    dog.options.turn_limit_s = options->turn_limit_s > 0 ? options->turn_limit_s : 2;
    dog.options.job_limit_s = options->job_limit_s > 0 ? options->job_limit_s : 60;
    dog.options.report_limit_s = options->report_limit_s > 0 ? options->report_limit_s : 3;
    if (sem_init(&dog.wake, 0, 0) || atexit(on_exit_call))
        abort();
    dog.process = getpid();
    start_patrol();

    struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK };
    for (size_t i = 0; i < LOKA_COUNT(faults); i++)
        sigaction(faults[i].number, &action, &dog.former_actions[i]);
}

void loka_watchdog_stop(void)
{
    if (!atomic_exchange(&dog.process, 0))
        return;
    for (size_t i = 0; i < LOKA_COUNT(faults); i++)
        sigaction(faults[i].number, &dog.former_actions[i], NULL);
    sem_post(&dog.wake);
    pthread_join(dog.thread, NULL);
    sem_destroy(&dog.wake);
}

/* ---- Watched threads ---- */

void loka_watchdog_watch(loka_activity_t *activity)
{
    assert(!own_watch);
    watch_t *watch = LOKA_NEW(watch_t);
    watch->activity = activity;
    /* A handler cannot run on the stack that has just overflowed. */
    watch->signal_stack = (stack_t){ .ss_sp = loka_heap_resize(NULL, SIGNAL_STACK_SIZE),
                                     .ss_size = SIGNAL_STACK_SIZE };
    if (sigaltstack(&watch->signal_stack, &watch->former_signal_stack))
        abort();
    pthread_mutex_lock(&dog.lock);
    LIST_INSERT_HEAD(&dog.watches, watch, link);
    pthread_mutex_unlock(&dog.lock);
    own_watch = watch;
}

void loka_watchdog_unwatch(void)
{
    watch_t *watch = own_watch;
    if (!watch)
        return;
    own_watch = NULL;
    pthread_mutex_lock(&dog.lock);
    LIST_REMOVE(watch, link);
    pthread_mutex_unlock(&dog.lock);
    sigaltstack(&watch->former_signal_stack, NULL);
    free(watch->signal_stack.ss_sp);
    free(watch);
}

void loka_watchdog_follow_job(const loka_job_t *job)
{
    pthread_mutex_lock(&dog.lock);
    own_watch->job = job;
    own_watch->still_ticks = 0;
    pthread_mutex_unlock(&dog.lock);
}

#include "host/workers.h"

#include "base/memory.h"
#include "host/watchdog.h"

#include <sys/queue.h>

enum { DEFAULT_THREADS = 2 };

typedef struct task {
    TAILQ_ENTRY(task) link;
    loka_job_t *job;
} task_t;

typedef TAILQ_HEAD(tasks, task) tasks_t;

struct loka_workers {
    loka_workers_options_t options;
    uv_async_t finished_signal;
    LOKA_ARRAY(uv_thread_t) threads;
    size_t jobs_out; /* Submitted, and not yet handed back. */

    uv_mutex_t lock; /* Over all that follows. */
    uv_cond_t changed;
    tasks_t waiting, running, finished;
    bool is_stopping;
};

static void run_job(loka_job_t *job, loka_activity_t *activity)
{
    if (job->is_cancelled) {
        job->status = LOKA_FAILED;
        return;
    }
    loka_watchdog_follow_job(job);
    activity->progress++;
    activity->entity = job->entity;
    activity->method = job->type->name;
    activity->component = job->component;
    loka_job_run(job);
    activity->component = NULL;
    loka_watchdog_follow_job(NULL);
}

/* NULL once the pool stops and nothing waits. */
static task_t *begin_task(loka_workers_t *workers)
{
    uv_mutex_lock(&workers->lock);
    while (TAILQ_EMPTY(&workers->waiting) && !workers->is_stopping)
        uv_cond_wait(&workers->changed, &workers->lock);
    task_t *task = TAILQ_FIRST(&workers->waiting);
    if (task) {
        TAILQ_REMOVE(&workers->waiting, task, link);
        TAILQ_INSERT_TAIL(&workers->running, task, link);
    }
    uv_mutex_unlock(&workers->lock);
    return task;
}

static void finish_task(loka_workers_t *workers, task_t *task)
{
    uv_mutex_lock(&workers->lock);
    TAILQ_REMOVE(&workers->running, task, link);
    TAILQ_INSERT_TAIL(&workers->finished, task, link);
    uv_mutex_unlock(&workers->lock);
    uv_async_send(&workers->finished_signal);
}

static void work(void *context)
{
    loka_activity_t activity = { 0 };
    loka_watchdog_watch(&activity);
    for (task_t *task; (task = begin_task(context));) {
        run_job(task->job, &activity);
        finish_task(context, task);
    }
    loka_watchdog_unwatch();
}

static void hand_back(uv_async_t *finished_signal)
{
    loka_workers_t *workers = finished_signal->data;
    tasks_t finished = TAILQ_HEAD_INITIALIZER(finished);
    uv_mutex_lock(&workers->lock);
    TAILQ_CONCAT(&finished, &workers->finished, link);
    uv_mutex_unlock(&workers->lock);

    for (task_t *task = TAILQ_FIRST(&finished), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        workers->jobs_out--;
        workers->options.on_done(workers->options.context, task->job);
        free(task);
    }
    if (!workers->jobs_out)
        uv_unref((uv_handle_t *)finished_signal);
}

loka_workers_t *loka_workers_new(const loka_workers_options_t *options)
{
    loka_workers_t *workers = LOKA_NEW(loka_workers_t);
    workers->options = *options;
    if (!options->threads)
        workers->options.threads = DEFAULT_THREADS;
    TAILQ_INIT(&workers->waiting);
    TAILQ_INIT(&workers->running);
    TAILQ_INIT(&workers->finished);
    if (uv_mutex_init(&workers->lock) || uv_cond_init(&workers->changed) ||
        uv_async_init(options->loop, &workers->finished_signal, hand_back))
        abort();
    workers->finished_signal.data = workers;
    uv_unref((uv_handle_t *)&workers->finished_signal);
    return workers;
}

void loka_workers_submit(loka_workers_t *workers, loka_job_t *job)
{
    task_t *task = LOKA_NEW(task_t);
    task->job = job;
    uv_mutex_lock(&workers->lock);
    TAILQ_INSERT_TAIL(&workers->waiting, task, link);
    uv_cond_signal(&workers->changed);
    uv_mutex_unlock(&workers->lock);

    uv_ref((uv_handle_t *)&workers->finished_signal);
    size_t started = workers->threads.count;
    if (++workers->jobs_out > started && started < workers->options.threads) {
        uv_thread_t thread;
        if (uv_thread_create(&thread, work, workers))
            abort();
        LOKA_PUSH(workers->threads, thread);
    }
}

static void cancel_all(tasks_t *tasks)
{
    for (task_t *task = TAILQ_FIRST(tasks); task; task = TAILQ_NEXT(task, link))
        task->job->is_cancelled = true;
}

static void free_workers(uv_handle_t *handle)
{
    loka_workers_t *workers = handle->data;
    uv_cond_destroy(&workers->changed);
    uv_mutex_destroy(&workers->lock);
    free(workers->threads.items);
    free(workers);
}

void loka_workers_destroy(loka_workers_t **workers)
{
    loka_workers_t *old = *workers;
    if (!old)
        return;
    uv_mutex_lock(&old->lock);
    old->is_stopping = true;
    cancel_all(&old->waiting);
    cancel_all(&old->running);
    cancel_all(&old->finished);
    uv_cond_broadcast(&old->changed);
    uv_mutex_unlock(&old->lock);

    LOKA_EACH (thread, old->threads)
        uv_thread_join(thread);
    hand_back(&old->finished_signal);
    uv_close((uv_handle_t *)&old->finished_signal, free_workers);
    *workers = NULL;
}

/* Long jobs, between their entities and the worker pool. */
#include "cluster/node_state.h"

void node_start_job(loka_node_t *node, loka_message_t *message)
{
    /* One whose code is suspended or missing starts when its entity next resumes. */
    loka_job_t *job = loka_job_new(node->realm, message);
    loka_message_free(&node->pool, message);
    if (!job)
        return;
    LOKA_PUSH(node->jobs, (struct running_job){ job });
    node->options.start_job(node->options.context, job);
}

void loka_node_take_job(loka_node_t *node, loka_job_t *job)
{
    size_t index = 0;
    while (node->jobs.items[index].job != job)
        index++;
    node->jobs.items[index] = node->jobs.items[--node->jobs.count];
    /* An entity that has moved has started the job again at its new home. */
    if (node->phase != ENDED && !job->is_cancelled && node_find(node, job->entity_id))
        node_give_result(node, job->entity_id, job->entity, job->ticket, job->status,
                         loka_buffer_slice(&job->output));
    loka_job_destroy(&job);
}

void node_tend_jobs(loka_node_t *node)
{
    for (size_t i = 0; i < node->jobs.count; i++) {
        loka_job_t *job = node->jobs.items[i].job;
        loka_entity_t *entity = node_find(node, job->entity_id);
        double fraction = job->fraction;
        if (!entity || !loka_entity_awaits(entity, job->ticket)) {
            job->is_cancelled = true;
        } else if (fraction != node->jobs.items[i].fraction && loka_entity_is_ready(entity)) {
            node->jobs.items[i].fraction = fraction;
            loka_entity_take_progress(node->realm, entity, job->ticket, fraction);
        }
    }
}

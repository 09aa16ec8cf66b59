/* A job's side of the worker pool. All but making and destroying one runs on a worker thread. */
#include "entity/turn.h"
#include "value/check.h"
#include "value/pack.h"

#include <stdio.h>

loka_job_t *loka_job_new(const loka_realm_t *realm, const loka_message_t *message)
{
    const loka_class_t *class = loka_library_class(realm->library, message->request.target);
    for (size_t i = 0; class && !class->is_suspended && i < class->job_count; i++) {
        if (strcmp(class->component->jobs[i].name, message->request.method.text) != 0)
            continue;
        loka_job_t *job = LOKA_NEW(loka_job_t);
        job->type = &class->component->jobs[i];
        job->component = class->name;
        snprintf(job->entity, sizeof job->entity, "%s", message->request.caller);
        job->entity_id = message->sender;
        job->ticket = message->ticket;

        loka_arena_t arena = { 0 };
        loka_value_t input;
        loka_unpack_own(&arena, message->request.arguments, &input, NULL);
        job->input = loka_value_copy(input);
        loka_arena_free(&arena);
        return job;
    }
    return NULL;
}

void loka_job_destroy(loka_job_t **job)
{
    if (!*job)
        return;
    loka_value_free(&(*job)->input);
    loka_buffer_free(&(*job)->output);
    free(*job);
    *job = NULL;
}

static loka_status_t fail(loka_job_t *job, const loka_error_t *error)
{
    job->output.size = 0;
    loka_pack_text(&job->output, error->message);
    return job->status = error->status;
}

void loka_job_run(loka_job_t *job)
{
    loka_status_t status = job->type->run(job);
    if (status && !job->status) {
        loka_error_t error;
        loka_error_set(&error, status < LOKA_UNKNOWN ? status : LOKA_FAILED, "the job %s.%s failed",
                       job->component, job->type->name);
        fail(job, &error);
    }
}

loka_value_t loka_job_input(loka_job_t *job)
{
    return job->input;
}

const void *loka_job_data(loka_job_t *job)
{
    return job->type->data;
}

loka_status_t loka_job_reply(loka_job_t *job, loka_value_t result)
{
    loka_error_t error;
    LOKA_TRY(job->status);
    if (loka_value_check(result, &error) != LOKA_OK)
        return fail(job, &error);
    job->output.size = 0;
    loka_pack(&job->output, result);
    if (job->output.size <= LOKA_VALUE_MAX)
        return LOKA_OK;
    loka_error_set(&error, LOKA_TOO_LARGE, "a job's result can take %d MB at most",
                   LOKA_VALUE_MAX >> 20);
    return fail(job, &error);
}

loka_status_t loka_job_refuse(loka_job_t *job, const char *format, ...)
{
    loka_error_t error;
    va_list arguments;
    va_start(arguments, format);
    loka_error_vset(&error, LOKA_REFUSED, format, arguments);
    va_end(arguments);
    return fail(job, &error);
}

bool loka_job_progress(loka_job_t *job, double fraction)
{
    job->fraction = fraction > 1 ? 1 : fraction > 0 ? fraction : 0;
    return !job->is_cancelled;
}

#include "libloka/hosted.h"

#include "base/log.h"
#include "base/memory.h"
#include "bus/bus.h"
#include "entity/realm.h"
#include "value/pack.h"

#include <math.h>
#include <stdio.h>

enum { DEFERRED_MAX = 4096 }; /* As many as the proxy keeps open. */

typedef struct {
    loka_ticket_t own, proxy;
} deferred_t;

struct loka_hosted {
    loka_module_t *module;
    loka_client_t *client;
    loka_pool_t pool;
    loka_realm_t *realm;
    loka_entity_t *entity;
    loka_arena_t arena;

    loka_queue_t effects, results;
    size_t calls_in_flight;
    loka_ticket_t last_deferred;
    LOKA_ARRAY(deferred_t) deferred;

    loka_event_type_t consumes[LOKA_EVENTS_MAX + 1], produces[LOKA_EVENTS_MAX + 1];
    loka_module_method_t methods[LOKA_METHODS_MAX + 1];
};

typedef struct {
    loka_hosted_t *hosted;
    uint64_t ticket;
} asker_t;

static void on_turn(void *context, loka_entity_t *entity, loka_outcome_t *outcome)
{
    (void)entity;
    loka_hosted_t *hosted = context;
    hosted->last_deferred = outcome->deferred;
    for (loka_message_t *effect; (effect = loka_queue_pop(&outcome->effects));)
        loka_queue_push(&hosted->effects, effect);
}

static loka_value_t unpack(loka_hosted_t *hosted, loka_slice_t bytes)
{
    loka_value_t value = loka_void();
    loka_arena_reset(&hosted->arena);
    loka_unpack_own(&hosted->arena, bytes, &value, NULL);
    return value;
}

/* ---- Effects ---- */

static void answer(loka_hosted_t *hosted, loka_ticket_t ticket, loka_status_t status,
                   loka_slice_t bytes)
{
    loka_value_t value = unpack(hosted, bytes);
    if (status == LOKA_OK)
        loka_module_answer(hosted->module, ticket, value);
    else
        loka_module_fail(hosted->module, ticket, status, loka_value_text(value, ""));
}

static loka_ticket_t forget_deferred(loka_hosted_t *hosted, size_t index)
{
    deferred_t *at = &hosted->deferred.items[index];
    loka_ticket_t ticket = at->proxy;
    memmove(at, at + 1, (--hosted->deferred.count - index) * sizeof *at);
    return ticket;
}

static void answer_deferred(loka_hosted_t *hosted, const loka_message_t *message)
{
    for (size_t i = 0; i < hosted->deferred.count; i++) {
        if ((uint64_t)hosted->deferred.items[i].own == message->ticket) {
            answer(hosted, forget_deferred(hosted, i), message->status, message->request.arguments);
            return;
        }
    }
}

static void add_result(loka_hosted_t *hosted, uint64_t ticket, loka_status_t status,
                       loka_slice_t bytes)
{
    loka_message_t *result = loka_message_new(&hosted->pool, LOKA_MESSAGE_REPLY,
                                              &(loka_request_t){ .arguments = bytes });
    result->ticket = ticket;
    result->status = status;
    loka_queue_push(&hosted->results, result);
}

static void on_reply(void *context, loka_value_t result, const loka_error_t *error)
{
    asker_t *asker = context;
    loka_buffer_t packed = { 0 };
    loka_pack(&packed, error ? loka_text(error->message) : result);
    add_result(asker->hosted, asker->ticket, error ? error->status : LOKA_OK,
               loka_buffer_slice(&packed));
    asker->hosted->calls_in_flight--;
    loka_buffer_free(&packed);
    free(asker);
}

static void send_call(loka_hosted_t *hosted, const loka_message_t *call)
{
    const loka_request_t *request = &call->request;
    /* Its own events come back from the proxy, in order with everyone else's. */
    if (!strcmp(request->method.text, "loka.event"))
        return;
    asker_t asker = { hosted, call->ticket };
    hosted->calls_in_flight += call->ticket != 0;
    loka_client_call(hosted->client, request->target, request->method.text,
                     unpack(hosted, request->arguments), call->ticket ? on_reply : NULL,
                     call->ticket ? loka_heap_copy(&asker, sizeof asker) : NULL);
}

static void run_job(loka_hosted_t *hosted, const loka_message_t *message)
{
    loka_job_t *job = loka_job_new(hosted->realm, message);
    loka_job_run(job);
    add_result(hosted, job->ticket, job->status, loka_buffer_slice(&job->output));
    loka_job_destroy(&job);
}

static void carry_out(loka_hosted_t *hosted, const loka_message_t *message)
{
    const loka_request_t *request = &message->request;
    if (message->kind == LOKA_MESSAGE_CALL)
        send_call(hosted, message);
    else if (message->kind == LOKA_MESSAGE_ANSWER)
        answer_deferred(hosted, message);
    else if (message->kind == LOKA_MESSAGE_EVENT)
        loka_module_produce(hosted->module, request->method.text,
                            unpack(hosted, request->arguments));
    else if (message->kind == LOKA_MESSAGE_JOB)
        run_job(hosted, message);
    else if (message->kind == LOKA_MESSAGE_REPLY)
        loka_entity_take_result(hosted->realm, hosted->entity, message->ticket, message->status,
                                request->arguments);
}

static void carry_out_all(loka_hosted_t *hosted, loka_queue_t *queue)
{
    loka_queue_t due = loka_queue_take(queue);
    for (loka_message_t *message; (message = loka_queue_pop(&due));) {
        carry_out(hosted, message);
        loka_message_free(&hosted->pool, message);
    }
}

double loka_hosted_run(loka_hosted_t *hosted)
{
    loka_time_t now = loka_clock_now();
    loka_realm_set_time(hosted->realm, now);
    carry_out_all(hosted, &hosted->results);
    double next_s = loka_realm_run_timers(hosted->realm);
    carry_out_all(hosted, &hosted->effects);
    return hosted->results.count ? 0 : fmax(next_s - now.steady_s, 0);
}

/* ---- Deliveries ---- */

static loka_status_t take_turn(loka_hosted_t *hosted, loka_request_t request,
                               loka_value_t arguments, loka_slice_t *result)
{
    loka_buffer_t packed = { 0 };
    loka_pack(&packed, arguments);
    request.target = hosted->entity->name;
    request.arguments = loka_buffer_slice(&packed);
    request.timeout_ms = (uint32_t)(LOKA_DEFAULT_TIMEOUT_S * 1000);
    loka_realm_set_time(hosted->realm, loka_clock_now());
    loka_status_t status = loka_entity_call(hosted->realm, hosted->entity, &request, result);
    loka_buffer_free(&packed);
    return status;
}

static void on_call(void *context, loka_module_t *module, const loka_delivery_t *call)
{
    (void)module;
    loka_hosted_t *hosted = context;
    loka_slice_t result;
    loka_status_t status = take_turn(
        hosted,
        (loka_request_t){ .method = loka_word(call->name), call->source, .role = call->role },
        call->value, &result);
    if (status == LOKA_ACCEPTED) {
        if (hosted->deferred.count == DEFERRED_MAX)
            forget_deferred(hosted, 0);
        LOKA_PUSH(hosted->deferred, (deferred_t){ hosted->last_deferred, call->ticket });
    }
    /* No effect takes a turn, so the result is still there after them. */
    carry_out_all(hosted, &hosted->effects);
    if (status != LOKA_ACCEPTED)
        answer(hosted, call->ticket, status, result);
}

static void on_event(void *context, loka_module_t *module, const loka_delivery_t *event)
{
    (void)module;
    loka_hosted_t *hosted = context;
    loka_slice_t result;
    if (take_turn(
            hosted,
            (loka_request_t){ .method = loka_word("loka.emit"), event->source, .role = LOKA_ADMIN },
            LOKA_LIST_OF(loka_text(event->name), event->value, loka_int(event->missed)),
            &result) != LOKA_OK)
        loka_log_line(LOKA_LOG_WARNING, "%s failed on %s: %s", hosted->entity->name, event->name,
                      loka_value_text(unpack(hosted, result), ""));
    carry_out_all(hosted, &hosted->effects);
}

/* ---- Starting and ending ---- */

static void print_line(loka_log_level_t level, const char *line)
{
    (void)level;
    fprintf(stderr, "%s\n", line);
}

static void list_offer(loka_hosted_t *hosted, const loka_component_t *component)
{
    size_t count = 0;
    for (size_t i = 0; i < LOKA_METHODS_MAX && component->methods[i].name; i++)
        if (component->methods[i].role != LOKA_PRIVATE)
            hosted->methods[count++] =
                (loka_module_method_t){ component->methods[i].name, component->methods[i].role };
    count = 0;
    for (size_t i = 0; i < LOKA_EVENTS_MAX && component->consumes[i].name; i++) {
        const loka_consumer_t *consumer = &component->consumes[i];
        size_t known = 0;
        while (known < count && strcmp(hosted->consumes[known].name, consumer->name) != 0)
            known++;
        if (known == count && !consumer->by_attribute)
            hosted->consumes[count++] =
                (loka_event_type_t){ consumer->name, consumer->type, consumer->shape };
    }
    count = 0;
    for (size_t i = 0; i < LOKA_EVENTS_MAX && component->produces[i].name; i++)
        if (!component->produces[i].by_attribute)
            hosted->produces[count++] = component->produces[i];
}

static loka_entity_t *create_entity(loka_hosted_t *hosted, const char *name,
                                    const loka_component_t *component, loka_error_t *error)
{
    if (component->senses) {
        loka_error_set(error, LOKA_BAD_ARGUMENT, "%s senses its neighbours, which takes a node",
                       component->name);
        return NULL;
    }
    if (loka_realm_define_component(hosted->realm, component, 0, error) != LOKA_OK)
        return NULL;
    return loka_entity_create(
        hosted->realm,
        LOKA_MAP_OF({ "name", loka_text(name) },
                    { "components", LOKA_MAP_OF({ component->name, loka_map(NULL, 0) }) }),
        error);
}

loka_hosted_t *loka_hosted_new(loka_module_t *module, loka_client_t *client, const char *name,
                               loka_module_options_t *options, loka_error_t *error)
{
    static const loka_component_t *const no_stock[] = { NULL };
    loka_hosted_t *hosted = LOKA_NEW(loka_hosted_t);
    loka_time_t now = loka_clock_now();
    hosted->module = module;
    hosted->client = client;
    hosted->realm = loka_realm_new(
        &(loka_realm_options_t){ no_stock, &hosted->pool, (uint64_t)(now.wall_s * 1e6),
                                 .context = hosted, .on_turn = on_turn });
    loka_log_set_sink(print_line);
    loka_realm_set_epoch(hosted->realm, 1);
    loka_realm_set_time(hosted->realm, now);
    loka_realm_environment(hosted->realm, "")->is_watched = true;
    hosted->entity = create_entity(hosted, name, options->component, error);
    if (!hosted->entity) {
        loka_hosted_destroy(&hosted);
        return NULL;
    }
    list_offer(hosted, options->component);
    *options = (loka_module_options_t){
        .environment = options->environment,
        .consumes = hosted->consumes,
        .produces = hosted->produces,
        .methods = hosted->methods,
        .on_event = on_event,
        .on_call = on_call,
        .context = hosted,
    };
    return hosted;
}

void loka_hosted_destroy(loka_hosted_t **handle)
{
    loka_hosted_t *hosted = *handle;
    if (!hosted)
        return;
    while (hosted->calls_in_flight)
        loka_client_poll(hosted->client, 1);
    loka_realm_destroy(&hosted->realm);
    loka_queue_free(&hosted->pool, &hosted->effects);
    loka_queue_free(&hosted->pool, &hosted->results);
    loka_pool_free(&hosted->pool);
    loka_arena_free(&hosted->arena);
    free(hosted->deferred.items);
    free(hosted);
    *handle = NULL;
}

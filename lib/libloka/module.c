/* A program's side of components/module.c. */
#include <loka/module.h>

#include "base/memory.h"
#include "base/status.h"
#include "bus/bus.h"
#include "libloka/hosted.h"
#include "libloka/loaded.h"
#include "value/check.h"
#include "value/pack.h"

#include <math.h>
#include <stdio.h>
#include <sys/random.h>

static const double retry_s = 0.2;

struct loka_module {
    loka_client_t *client;
    loka_module_options_t options;
    loka_arena_t arena;
    const char *name;
    loka_value_t offer;
    loka_loaded_t *loaded;
    loka_hosted_t *hosted;

    int64_t session, taken;
    bool is_served, is_asking;
    size_t in_flight; /* Calls whose callbacks point here. */
    double ask_at_s;
    loka_error_t failure;
    loka_value_t batch; /* [NUMBER_TAKEN_BEFORE, ITEMS] */
    loka_delivery_t delivery;
};

/* ---- What it offers ---- */

static loka_value_t describe_events(loka_arena_t *arena, const loka_event_type_t *events)
{
    size_t count = 0;
    while (events && events[count].name)
        count++;
    loka_value_t *items = LOKA_ARENA_NEW(arena, loka_value_t, count);
    for (size_t i = 0; i < count; i++) {
        items[i] = LOKA_MAP_OF({ "name", loka_text(events[i].name) },
                               { "type", loka_text(loka_type_name(events[i].type)) });
        if (events[i].shape)
            items[i] = loka_value_with(arena, items[i], "shape", loka_text(events[i].shape));
        items[i] = loka_value_clone(arena, items[i]);
    }
    return loka_list(items, count);
}

static loka_value_t describe_offer(loka_arena_t *arena, const loka_module_options_t *options)
{
    loka_value_t methods = loka_map(NULL, 0);
    for (const loka_module_method_t *method = options->methods; method && method->name; method++)
        methods = loka_value_with(arena, methods, method->name,
                                  loka_int(method->role ? method->role : LOKA_BUILDER));
    return loka_value_clone(arena,
                            LOKA_MAP_OF({ "methods", methods },
                                        { "consumes", describe_events(arena, options->consumes) },
                                        { "produces", describe_events(arena, options->produces) }));
}

/* ---- Sending ---- */

static void on_sent(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)result;
    loka_module_t *module = context;
    module->in_flight--;
    if (error)
        fprintf(stderr, "%s: %s\n", module->name, error->message);
}

static void call(loka_module_t *module, const char *method, loka_value_t arguments,
                 loka_on_reply_t *on_reply)
{
    module->in_flight++;
    loka_client_call(module->client, module->name, method, arguments, on_reply, module);
}

void loka_module_produce(loka_module_t *module, const char *event, loka_value_t value)
{
    call(module, "loka.produce", LOKA_LIST_OF(loka_text(event), value), on_sent);
}

/* An answer that could not be sent would leave its caller waiting. */
static loka_status_t check_answer(loka_value_t value, loka_error_t *error)
{
    enum { WRAPPING_BYTES = 16 };
    LOKA_TRY(loka_value_check(LOKA_LIST_OF(value), error));
    loka_buffer_t packed = { 0 };
    loka_pack(&packed, value);
    bool fits = packed.size <= LOKA_VALUE_MAX - WRAPPING_BYTES;
    loka_buffer_free(&packed);
    return fits ? LOKA_OK
                : loka_error_set(error, LOKA_TOO_LARGE, "a result can take %d MB at most",
                                 LOKA_VALUE_MAX >> 20);
}

static void send_answer(loka_module_t *module, loka_ticket_t ticket, loka_status_t status,
                        loka_value_t value)
{
    loka_error_t error;
    if (check_answer(value, &error) != LOKA_OK) {
        status = LOKA_FAILED;
        value = loka_text(error.message);
    }
    call(module, "module.answer", LOKA_LIST_OF(loka_int(ticket), loka_int(status), value), on_sent);
}

void loka_module_answer(loka_module_t *module, loka_ticket_t ticket, loka_value_t result)
{
    send_answer(module, ticket, LOKA_OK, result);
}

void loka_module_fail(loka_module_t *module, loka_ticket_t ticket, loka_status_t status,
                      const char *message)
{
    send_answer(module, ticket, status ? status : LOKA_FAILED, loka_text(message));
}

/* ---- Fetching ---- */

/* False after an error, which is final only when trying again would be wrong. */
static bool take_reply(loka_module_t *module, const loka_error_t *error)
{
    module->in_flight--;
    module->is_asking = false;
    if (!error)
        return true;
    if (error->status == LOKA_REFUSED || error->status == LOKA_FORBIDDEN)
        module->failure = *error;
    /* The entity has been made again, or has given this program up for dead. */
    if (error->status == LOKA_NOT_FOUND)
        module->is_served = false;
    else
        module->ask_at_s = loka_clock_now().steady_s + retry_s;
    return false;
}

static void on_served(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)result;
    loka_module_t *module = context;
    module->is_served = take_reply(module, error);
}

static void on_fetched(void *context, loka_value_t result, const loka_error_t *error)
{
    loka_module_t *module = context;
    if (take_reply(module, error))
        module->batch = loka_value_copy(result);
}

static void begin_session(loka_module_t *module)
{
    uint64_t bits = 0;
    while (getrandom(&bits, sizeof bits, 0) != sizeof bits)
        continue;
    module->session = (int64_t)(bits >> 12 | 1);
    module->taken = 0;
}

static void ask(loka_module_t *module)
{
    loka_value_free(&module->batch);
    module->is_asking = true;
    if (module->is_served) {
        call(module, "module.fetch",
             LOKA_LIST_OF(loka_int(module->session), loka_int(module->taken)), on_fetched);
        return;
    }
    begin_session(module);
    call(module, "module.serve", LOKA_LIST_OF(loka_int(module->session), module->offer), on_served);
}

static bool may_call(loka_module_t *module, const loka_delivery_t *call)
{
    loka_value_t methods = loka_value_get(module->offer, "methods");
    loka_role_t needed = (loka_role_t)loka_value_int(loka_value_get(methods, call->name), 0);
    loka_error_t error;
    if (!needed)
        loka_error_set(&error, LOKA_NO_METHOD, "%s has no method '%s'", module->name, call->name);
    else if (call->role < needed)
        loka_error_set(&error, LOKA_FORBIDDEN, "'%s' on %s needs the %s role", call->name,
                       module->name, loka_role_name(needed));
    else
        return true;
    loka_module_fail(module, call->ticket, error.status, error.message);
    return false;
}

/* NULL once the batch is used up. */
static const loka_delivery_t *take(loka_module_t *module)
{
    int64_t before = loka_value_int(loka_value_at(module->batch, 0), 0);
    loka_value_t items = loka_value_at(module->batch, 1);
    while (module->taken - before < items.count) {
        loka_value_t item = loka_value_at(items, (size_t)(module->taken++ - before));
        loka_value_t content = loka_value_at(item, 0);
        module->delivery = (loka_delivery_t){
            .name = loka_value_text(loka_value_at(content, 0), ""),
            .value = loka_value_at(content, 1),
            .source = loka_value_text(loka_value_at(content, 2), ""),
            .role = (loka_role_t)loka_value_int(loka_value_at(content, 3), LOKA_VISITOR),
            .ticket = loka_value_int(loka_value_at(item, 1), 0),
            .missed = loka_value_int(loka_value_at(item, 2), 0),
        };
        if (!module->delivery.ticket || may_call(module, &module->delivery))
            return &module->delivery;
    }
    return NULL;
}

loka_status_t loka_module_next(loka_module_t *module, double timeout_s,
                               const loka_delivery_t **delivery, loka_error_t *error)
{
    *delivery = take(module);
    if (*delivery) {
        loka_client_poll(module->client, 0); /* So that no answer waits for the next handler. */
        return LOKA_OK;
    }
    double pause_s = module->ask_at_s - loka_clock_now().steady_s;
    if (!module->is_asking && !module->failure.status && pause_s <= 0)
        ask(module);
    if (!module->failure.status)
        loka_client_poll(module->client, pause_s > 0 ? fmin(pause_s, timeout_s) : timeout_s);
    if (module->failure.status)
        return loka_error_set(error, module->failure.status, "%s", module->failure.message);
    *delivery = take(module);
    return LOKA_OK;
}

loka_status_t loka_module_poll(loka_module_t *module, double timeout_s, loka_error_t *error)
{
    const loka_module_options_t *options = &module->options;
    if (module->hosted)
        timeout_s = fmin(timeout_s, loka_hosted_run(module->hosted));
    const loka_delivery_t *delivery;
    LOKA_TRY(loka_module_next(module, timeout_s, &delivery, error));
    for (; delivery; delivery = take(module)) {
        loka_on_delivery_t *handler = delivery->ticket ? options->on_call : options->on_event;
        if (handler)
            handler(options->context, module, delivery);
        else if (delivery->ticket)
            loka_module_fail(module, delivery->ticket, LOKA_NO_METHOD, "it has no `on_call`");
    }
    loka_client_poll(module->client, 0);
    return LOKA_OK;
}

/* ---- Starting and ending ---- */

static loka_status_t create(loka_module_t *module, loka_error_t *error)
{
    const char *environment = module->options.environment;
    loka_value_t description =
        LOKA_MAP_OF({ "name", loka_text(module->name) },
                    { "components", LOKA_MAP_OF({ "module", loka_map(NULL, 0) }) });
    return loka_client_ask(module->client, environment ? environment : "/nodes", "create",
                           LOKA_LIST_OF(description), NULL, error);
}

static loka_status_t serve(loka_module_t *module, loka_error_t *error)
{
    begin_session(module);
    return loka_client_ask(module->client, module->name, "module.serve",
                           LOKA_LIST_OF(loka_int(module->session), module->offer), NULL, error);
}

static loka_status_t start(loka_module_t *module, bool may_create, loka_error_t *error)
{
    if (module->options.load) {
        module->loaded = loka_loaded_new(module->client, module->options.load,
                                         &module->options.component, error);
        if (!module->loaded)
            return LOKA_FAILED;
    }
    if (module->options.component) {
        module->hosted =
            loka_hosted_new(module, module->client, module->name, &module->options, error);
        if (!module->hosted)
            return LOKA_BAD_ARGUMENT;
    }
    module->offer = describe_offer(&module->arena, &module->options);
    loka_status_t status = serve(module, error);
    if (status == LOKA_NO_ENTITY && may_create)
        LOKA_TRY(create(module, error));
    else if (status == LOKA_NO_METHOD)
        LOKA_TRY(loka_client_ask(module->client, module->name, "attach",
                                 LOKA_LIST_OF(loka_text("module")), NULL, error));
    else
        return status;
    return serve(module, error);
}

loka_module_t *loka_module_new(loka_client_t *client, const loka_module_options_t *options,
                               loka_error_t *error)
{
    const char *given = getenv("LOKA_MODULE"), *name = options->name ? options->name : given;
    if (!name) {
        loka_error_set(error, LOKA_BAD_ARGUMENT,
                       "a module needs a name, unless a world's `process:` entry starts it");
        return NULL;
    }
    loka_module_t *module = LOKA_NEW(loka_module_t);
    *module = (loka_module_t){ client, *options };
    module->name = loka_arena_format(&module->arena, "%s", name);
    module->is_served = start(module, !given || strcmp(given, name) != 0, error) == LOKA_OK;
    if (!module->is_served)
        loka_module_destroy(&module);
    return module;
}

static void on_left(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)result, (void)error; /* The proxy's patience covers a goodbye that is lost. */
    ((loka_module_t *)context)->in_flight--;
}

void loka_module_destroy(loka_module_t **handle)
{
    loka_module_t *module = *handle;
    if (!module)
        return;
    loka_hosted_destroy(&module->hosted);
    loka_loaded_destroy(&module->loaded);
    if (module->is_served)
        call(module, "module.leave",
             LOKA_LIST_OF(loka_int(module->session), loka_int(module->taken)), on_left);
    while (module->in_flight)
        loka_client_poll(module->client, 1);
    loka_value_free(&module->batch);
    loka_arena_free(&module->arena);
    free(module);
    *handle = NULL;
}

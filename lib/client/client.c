/* libloka: a courier on a bus and a loop of its own. */
#include <loka/client.h>

#include "base/memory.h"
#include "base/status.h"
#include "bus/bus.h"
#include "client/watching.h"
#include "delivery/courier.h"
#include "value/check.h"
#include "value/pack.h"

#include <math.h>
#include <stdio.h>
#include <sys/random.h>

struct loka_client {
    uv_loop_t loop;
    loka_bus_t *bus;
    loka_machine_t machine;
    loka_pool_t pool;
    loka_courier_t *courier;
    loka_watching_t watching;
    uint32_t timeout_ms;
    bool is_polling, is_closing;
    loka_buffer_t packed;
    loka_arena_t arena;
};

typedef union {
    uint64_t bits;
    loka_on_reply_t *on_reply;
    void *context;
} carried_t;

static void on_outcome(void *context, const loka_message_t *call, loka_status_t status,
                       loka_slice_t bytes)
{
    loka_client_t *client = context;
    loka_on_reply_t *on_reply = ((carried_t){ call->sender }).on_reply;
    if (!on_reply)
        return;
    loka_value_t value;
    loka_error_t error;
    loka_arena_reset(&client->arena);
    if (loka_unpack_own(&client->arena, bytes, &value, &error) != LOKA_OK)
        status = error.status = LOKA_UNKNOWN;
    else if (status != LOKA_OK)
        loka_error_set(&error, status, "%s", loka_value_text(value, ""));
    on_reply(((carried_t){ call->ticket }).context, status ? loka_void() : value,
             status ? &error : NULL);
}

static void set_time(void *context, loka_time_t now)
{
    loka_client_t *client = context;
    client->watching.now_s = now.steady_s;
    loka_courier_set_time(client->courier, now.steady_s);
}

static void on_answer(void *context, uint64_t link, loka_slice_t batch)
{
    loka_courier_receive(((loka_client_t *)context)->courier, link, batch);
}

static void on_frame(void *context, loka_slice_t frame)
{
    loka_watching_take_frame(&((loka_client_t *)context)->watching, frame);
}

static double run(void *context)
{
    loka_client_t *client = context;
    double due_s = loka_watching_run(&client->watching);
    return fmin(due_s, loka_courier_run(client->courier));
}

static loka_status_t read_options(const loka_client_options_t *options,
                                  loka_cluster_file_t *cluster, loka_error_t *error)
{
    if (!options->token && !options->bridge)
        return loka_cluster_file_read(options->cluster, cluster, error);
    if (!options->token || !options->bridge || !options->bridge_key ||
        strlen(options->bridge_key) != LOKA_KEY_TEXT_SIZE - 1)
        return loka_error_set(error, LOKA_BAD_ARGUMENT,
                              "going through a bridge takes a token, the bridge's endpoint and its "
                              "40-character key; `loka token --json` gives all three");
    loka_keys_from_token(options->token, &cluster->keys);
    memcpy(cluster->keys.server_key, options->bridge_key, LOKA_KEY_TEXT_SIZE);
    return LOKA_OK;
}

static loka_status_t connect_to(loka_client_t *client, const loka_cluster_file_t *cluster,
                                const char *bridge, loka_error_t *error)
{
    uint64_t seed;
    if (getrandom(&seed, sizeof seed, 0) != sizeof seed)
        return loka_error_set(error, LOKA_FAILED, "the system gives no random numbers");
    client->bus = loka_bus_new(&(loka_bus_options_t){ &client->loop, cluster->keys }, error);
    if (!client->bus)
        return LOKA_FAILED;
    client->courier = loka_courier_new(&(loka_courier_options_t){
        .network = loka_bus_network(client->bus),
        .pool = &client->pool,
        .seed = seed,
        .naming = (const char *const *)cluster->naming,
        .bridge = bridge,
        .context = client,
        .on_outcome = on_outcome,
        .on_frame = on_frame,
    });
    loka_watching_open(&client->watching, client->courier,
                       bridge ? NULL : loka_bus_tap_network(client->bus), seed);
    client->machine = (loka_machine_t){ client, set_time, .on_answer = on_answer, .run = run,
                                        .on_tap_frame = on_frame };
    loka_bus_drive(client->bus, &client->machine);
    return LOKA_OK;
}

loka_client_t *loka_client_new(const loka_client_options_t *options, loka_error_t *error)
{
    loka_cluster_file_t cluster = { 0 };
    if (read_options(options, &cluster, error) != LOKA_OK)
        return NULL;
    loka_client_t *client = LOKA_NEW(loka_client_t);
    loka_client_set_timeout(client, options->timeout_s);
    int fault = uv_loop_init(&client->loop);
    if (fault) {
        loka_error_set(error, LOKA_FAILED, "cannot make an event loop: %s", uv_strerror(fault));
        free(client);
        client = NULL;
    } else if (connect_to(client, &cluster, options->bridge, error) != LOKA_OK) {
        loka_client_destroy(&client);
    }
    loka_cluster_file_free(&cluster);
    return client;
}

void loka_client_destroy(loka_client_t **handle)
{
    loka_client_t *client = *handle;
    if (!client)
        return;
    client->is_polling = client->is_closing = true;
    loka_courier_destroy(&client->courier);
    loka_watching_close(&client->watching);
    loka_bus_destroy(&client->bus);
    uv_run(&client->loop, UV_RUN_DEFAULT);
    uv_loop_close(&client->loop);
    loka_pool_free(&client->pool);
    loka_buffer_free(&client->packed);
    loka_arena_free(&client->arena);
    free(client);
    *handle = NULL;
}

void loka_client_set_timeout(loka_client_t *client, double timeout_s)
{
    double longest_s = 86400;
    client->timeout_ms = timeout_s > 0 ? (uint32_t)ceil(fmin(timeout_s, longest_s) * 1000) : 0;
}

void loka_client_poll(loka_client_t *client, double timeout_s)
{
    if (client->is_polling)
        return;
    client->is_polling = true;
    loka_bus_poll(client->bus, timeout_s);
    client->is_polling = false;
}

size_t loka_client_in_flight(const loka_client_t *client)
{
    return loka_courier_in_flight(client->courier);
}

void loka_client_finish(loka_client_t *client)
{
    while (loka_client_in_flight(client) && !client->is_polling)
        loka_client_poll(client, 1);
}

int loka_client_descriptor(const loka_client_t *client)
{
    return uv_backend_fd(&client->loop);
}

static loka_status_t pack_call(loka_client_t *client, const char *name, const char *method,
                               loka_value_t arguments, loka_error_t *error)
{
    bool is_service = name[0] == '/';
    LOKA_TRY(loka_name_check(name + is_service, error));
    LOKA_TRY(loka_name_check(method, error));
    if (arguments.type != LOKA_LIST && arguments.type != LOKA_VOID)
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "a call's arguments must be a list");
    LOKA_TRY(loka_value_check(arguments, error));
    client->packed.size = 0;
    if (arguments.count)
        loka_pack(&client->packed, arguments);
    size_t most = is_service ? LOKA_SERVICE_ARGUMENTS_MAX : LOKA_VALUE_MAX;
    if (client->packed.size > most)
        return loka_error_set(error, LOKA_TOO_LARGE, "a call's arguments can take %zu MB at most",
                              most >> 20);
    return LOKA_OK;
}

void loka_client_call(loka_client_t *client, const char *name, const char *method,
                      loka_value_t arguments, loka_on_reply_t *on_reply, void *context)
{
    if (client->is_closing)
        return;
    /* A callback's own call takes the place of the one that has just ended. */
    while (!client->is_polling && loka_client_in_flight(client) >= LOKA_CLIENT_WINDOW)
        loka_client_poll(client, 1);
    loka_error_t error;
    if (pack_call(client, name, method, arguments, &error) != LOKA_OK) {
        if (on_reply)
            on_reply(context, loka_void(), &error);
        return;
    }
    if (!client->is_polling)
        set_time(client, loka_clock_now());
    loka_message_t *call = loka_message_new(
        &client->pool, LOKA_MESSAGE_CALL,
        &(loka_request_t){ name, loka_word(method), .arguments = loka_buffer_slice(&client->packed),
                           .timeout_ms = client->timeout_ms });
    call->sender = ((carried_t){ .on_reply = on_reply }).bits;
    call->ticket = ((carried_t){ .context = context }).bits;
    loka_courier_send(client->courier, call);
}

typedef struct {
    bool is_over;
    loka_status_t status;
    loka_value_t *result;
    loka_error_t *error;
} question_t;

static void on_answered(void *context, loka_value_t result, const loka_error_t *error)
{
    question_t *question = context;
    question->is_over = true;
    if (error)
        question->status = loka_error_set(question->error, error->status, "%s", error->message);
    if (question->result)
        *question->result = loka_value_copy(result);
}

loka_status_t loka_client_ask(loka_client_t *client, const char *name, const char *method,
                              loka_value_t arguments, loka_value_t *result, loka_error_t *error)
{
    if (result)
        *result = loka_void();
    if (client->is_polling)
        return loka_error_set(error, LOKA_FAILED, "a callback cannot wait; use loka_client_call");
    question_t question = { .result = result, .error = error };
    loka_client_call(client, name, method, arguments, on_answered, &question);
    while (!question.is_over)
        loka_client_poll(client, 1);
    return question.status;
}

loka_watch_t *loka_watch_new(loka_client_t *client, const loka_watch_options_t *options,
                             loka_error_t *error)
{
    if (client->is_polling) {
        loka_error_set(error, LOKA_FAILED, "a callback cannot start a watch");
        return NULL;
    }
    double timeout_s = client->timeout_ms ? client->timeout_ms / 1e3 : LOKA_DEFAULT_TIMEOUT_S;
    return loka_watching_add(&client->watching, client, options, timeout_s, error);
}

void loka_client_create(loka_client_t *client, loka_value_t description, loka_on_reply_t *on_reply,
                        void *context)
{
    const char *environment = loka_value_text(loka_value_get(description, "in"), "");
    char node[LOKA_NAME_MAX + 2];
    snprintf(node, sizeof node, "/%s",
             loka_value_text(loka_value_get(description, "node"), "nodes"));
    loka_client_call(client, *environment ? environment : node, "create", LOKA_LIST_OF(description),
                     on_reply, context);
}

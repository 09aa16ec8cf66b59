#include "support/support.h"

#include "base/log.h"
#include "bus/bus.h"
#include "service/secrets.h"

#include <math.h>
#include <zmq.h>

#define LINK UINT64_C(0x0102030405060708)
#define ANY_PORT "tcp://127.0.0.1:*"

/* A bus with a loop of its own, which answers each request with its own bytes. */
typedef struct {
    uv_loop_t loop;
    loka_bus_t *bus;
    const loka_network_t *network;
    size_t requests, answers, frames, subscribers, departures, knocks, runs;
    size_t unanswered, most_unanswered; /* Requests handed over between two runs. */
    uint64_t link;
    const char *last, *caller_key, *guest_key;
    double due_s;
} peer_t;

static peer_t peers[3];
static size_t peer_count;
static loka_keys_t cluster_keys;

static const char *text_of(loka_slice_t bytes)
{
    return test_format("%.*s", (int)bytes.size, (const char *)bytes.data);
}

static void on_request(void *context, uint64_t link, loka_slice_t batch)
{
    peer_t *peer = context;
    const char *key = loka_bus_caller_key(peer->bus);
    peer->caller_key = key ? test_format("%s", key) : NULL;
    peer->requests++;
    peer->unanswered++;
    peer->link = link;
    peer->network->answer(peer->network->context, link, batch);
}

static void on_answer(void *context, uint64_t link, loka_slice_t batch)
{
    peer_t *peer = context;
    peer->answers++;
    peer->link = link;
    peer->last = text_of(batch);
}

static void on_frame(void *context, loka_slice_t frame)
{
    peer_t *peer = context;
    peer->frames++;
    peer->last = text_of(frame);
}

static void on_subscription(void *context, loka_slice_t topic, bool wanted)
{
    peer_t *peer = context;
    ++*(wanted ? &peer->subscribers : &peer->departures);
    peer->last = text_of(topic);
}

static double run(void *context)
{
    peer_t *peer = context;
    peer->runs++;
    if (peer->unanswered > peer->most_unanswered)
        peer->most_unanswered = peer->unanswered;
    peer->unanswered = 0;
    return peer->due_s;
}

static bool admits(void *context, const char *key)
{
    peer_t *peer = context;
    peer->knocks++;
    return peer->guest_key && !strcmp(key, peer->guest_key);
}

static peer_t *add_peer_with(loka_bus_options_t options)
{
    peer_t *peer = &peers[peer_count++];
    uv_loop_init(&peer->loop);
    options.loop = &peer->loop;
    options.context = peer;
    peer->due_s = INFINITY;
    peer->bus = loka_bus_new(&options, NULL);
    peer->network = loka_bus_network(peer->bus);
    loka_bus_drive(peer->bus, &(loka_machine_t){ peer, NULL, on_request, on_answer, on_frame,
                                                 on_subscription, run });
    return peer;
}

static peer_t *add_peer(void)
{
    return add_peer_with((loka_bus_options_t){ .keys = cluster_keys, .admits = admits });
}

static loka_keys_t keys_of(const char *token)
{
    loka_keys_t keys = cluster_keys;
    loka_keys_from_token(token, &keys);
    return keys;
}

static void turn(void)
{
    for (size_t i = 0; i < peer_count; i++)
        uv_run(&peers[i].loop, UV_RUN_NOWAIT);
}

#define RUN_UNTIL(condition) TEST_WAIT_UNTIL((turn(), condition))
#define NETWORK(peer, function, ...)                                                               \
    (peer)->network->function((peer)->network->context, __VA_ARGS__)

static void call(peer_t *caller, uint64_t link, const char *endpoint, const char *text)
{
    NETWORK(caller, dial, link, endpoint);
    NETWORK(caller, send, link, loka_slice_of(text));
}

static const char *serve(peer_t *peer, const char *endpoint)
{
    loka_error_t error = { 0 };
    const char *bound = loka_bus_serve_calls(peer->bus, endpoint, &error);
    cr_assert(bound != NULL, "%s", error.message);
    return bound;
}

static const char *local_endpoint(void)
{
    return test_format("ipc://%s/socket", test_folder());
}

static void make_keys(void)
{
    loka_keys_generate(&cluster_keys);
}

static void remove_peers(void)
{
    for (size_t i = 0; i < peer_count; i++) {
        loka_bus_destroy(&peers[i].bus);
        uv_run(&peers[i].loop, UV_RUN_DEFAULT);
        cr_assert(eq(int, uv_loop_close(&peers[i].loop), 0));
    }
}

TestSuite(bus, .init = make_keys, .fini = remove_peers);

Test(bus, one_socket_answers_over_both_transports)
{
    peer_t *server = add_peer(), *caller = add_peer();
    const char *tcp = serve(server, ANY_PORT), *ipc = serve(server, local_endpoint());
    call(caller, LINK, tcp, "sealed");
    RUN_UNTIL(caller->answers == 1);
    cr_assert(eq(str, (char *)caller->last, "sealed"));
    cr_assert(eq(u64, server->link, LINK));
    cr_assert(eq(str, (char *)server->caller_key, cluster_keys.public_key));

    call(caller, 7, ipc, "plain");
    RUN_UNTIL(caller->answers == 2);
    cr_assert(eq(u64, caller->link, 7));
    cr_assert(server->caller_key == NULL);
}

Test(bus, a_stranger_is_refused_and_a_guest_admitted)
{
    loka_keys_t guest_keys = keys_of("guest");
    peer_t *server = add_peer(), *guest = add_peer_with((loka_bus_options_t){ .keys = guest_keys });
    peer_t *stranger = add_peer_with((loka_bus_options_t){ .keys = keys_of("stranger") });
    server->guest_key = guest_keys.public_key;
    const char *endpoint = serve(server, ANY_PORT);
    call(stranger, 1, endpoint, "let me in");
    RUN_UNTIL(server->knocks);
    call(guest, 2, endpoint, "hello");
    RUN_UNTIL(guest->answers);
    cr_assert(eq(sz, server->requests, 1));
    cr_assert(eq(str, (char *)server->caller_key, guest_keys.public_key));
}

static size_t refusals;

static void count_refusals(loka_log_level_t level, const char *line)
{
    (void)level;
    refusals += strstr(line, "refused the key") != NULL;
}

Test(bus, by_default_only_the_own_pair_gets_calls_or_streams)
{
    loka_log_set_sink(count_refusals);
    peer_t *server = add_peer_with((loka_bus_options_t){ .keys = cluster_keys }), *own = add_peer();
    peer_t *stranger = add_peer_with((loka_bus_options_t){ .keys = keys_of("stranger") });
    const char *calls = serve(server, ANY_PORT);
    call(stranger, 1, calls, "let me in");
    NETWORK(stranger, subscribe, "hall/", true);
    NETWORK(stranger, follow, loka_bus_serve_streams(server->bus, ANY_PORT, NULL), true);
    RUN_UNTIL(refusals >= 2);
    call(own, 2, calls, "hello");
    RUN_UNTIL(own->answers);
    cr_assert(eq(sz, server->requests, 1));
    cr_assert(eq(sz, server->subscribers, 0));
}

Test(bus, a_local_endpoint_does_not_open_tcp_to_callers_without_keys)
{
    peer_t *server = add_peer(), *own = add_peer();
    const char *tcp = serve(server, ANY_PORT);
    serve(server, local_endpoint());

    void *context = zmq_ctx_new();
    void *plain = zmq_socket(context, ZMQ_DEALER), *monitor = zmq_socket(context, ZMQ_PAIR);
    zmq_setsockopt(plain, ZMQ_ROUTING_ID, "no-curve", 8);
    zmq_setsockopt(plain, ZMQ_LINGER, &(int){ 0 }, sizeof(int));
    zmq_socket_monitor(plain, "inproc://monitor", ZMQ_EVENT_DISCONNECTED);
    zmq_connect(monitor, "inproc://monitor");
    zmq_connect(plain, tcp);
    zmq_send(plain, "let me in", 9, 0);
    RUN_UNTIL(zmq_recv(monitor, NULL, 0, ZMQ_DONTWAIT) >= 0);
    zmq_socket_monitor(plain, NULL, 0);
    zmq_close(plain);
    zmq_close(monitor);
    zmq_ctx_term(context);

    call(own, LINK, tcp, "hello");
    RUN_UNTIL(own->answers);
    cr_assert(eq(sz, server->requests, 1));
}

Test(bus, tcp_is_never_served_without_keys)
{
    loka_error_t error;
    peer_t *server = add_peer_with((loka_bus_options_t){ 0 });
    cr_assert(loka_bus_serve_calls(server->bus, ANY_PORT, &error) == NULL);
    TEST_CONTAINS(error.message, "needs CURVE keys");
}

Test(bus, dead_and_malformed_endpoints_do_no_harm)
{
    peer_t *server = add_peer(), *caller = add_peer();
    const char *endpoints[] = { "tcp://127.0.0.1:1", local_endpoint(), "tcp://", "epgm://x", "" };
    for (size_t i = 0; i < sizeof endpoints / sizeof *endpoints; i++) {
        call(caller, i + 1, endpoints[i], "");
        NETWORK(caller, follow, endpoints[i], true);
        for (int sent = 0; sent < 3000; sent++)
            NETWORK(caller, send, i + 1, loka_slice_of("more than a queue holds"));
    }
    call(caller, LINK, serve(server, ANY_PORT), "hello");
    NETWORK(server, answer, 99, loka_slice_of("to nobody"));
    RUN_UNTIL(caller->answers);
    cr_assert(eq(str, (char *)caller->last, "hello"));
}

Test(bus, a_caller_finds_a_server_that_starts_later_but_not_after_hanging_up)
{
    peer_t *server = add_peer(), *caller = add_peer();
    const char *endpoint = local_endpoint();
    call(caller, 1, endpoint, "withdrawn");
    NETWORK(caller, hang_up, 1);
    call(caller, 2, endpoint, "patient");
    turn();
    serve(server, endpoint);
    RUN_UNTIL(caller->answers);
    cr_assert(eq(u64, server->link, 2));
}

Test(bus, a_link_that_is_dialled_again_takes_over)
{
    peer_t *server = add_peer(), *before = add_peer(), *after = add_peer();
    const char *endpoint = serve(server, ANY_PORT);
    call(before, LINK, endpoint, "old");
    RUN_UNTIL(before->answers);
    call(after, LINK, endpoint, "new");
    RUN_UNTIL(after->answers);
    cr_assert(eq(str, (char *)after->last, "new"));
}

Test(bus, a_message_over_the_limit_never_reaches_the_machine)
{
    peer_t *server = add_peer_with((loka_bus_options_t){ .keys = cluster_keys, .frame_max = 1000 });
    peer_t *caller = add_peer();
    const char *endpoint = serve(server, ANY_PORT);
    call(caller, 1, endpoint, test_format("%1001s", ""));
    call(caller, 2, endpoint, test_format("%1000s", ""));
    RUN_UNTIL(caller->answers);
    NETWORK(caller, send, 2, loka_slice_of("again"));
    RUN_UNTIL(caller->answers >= 2);
    cr_assert(eq(sz, server->requests, 2));
    cr_assert(eq(str, (char *)caller->last, "again"));
}

Test(bus, the_machine_runs_between_large_batches_which_keep_their_order)
{
    peer_t *server = add_peer(), *caller = add_peer();
    NETWORK(caller, dial, LINK, serve(server, ANY_PORT));
    for (int i = 1; i <= 200; i++)
        NETWORK(caller, send, LINK, loka_slice_of(test_format("%-3000d", i)));
    RUN_UNTIL(caller->answers == 200);
    cr_assert(eq(long, strtol(caller->last, NULL, 10), 200));
    cr_assert(eq(sz, server->most_unanswered, 1));
}

Test(bus, a_follower_gets_its_topics_and_the_publisher_hears_of_each)
{
    peer_t *publisher = add_peer(), *first = add_peer(), *second = add_peer();
    const char *endpoint = loka_bus_serve_streams(publisher->bus, ANY_PORT, NULL);
    NETWORK(first, follow, endpoint, true);
    NETWORK(first, subscribe, "hall/", true);
    NETWORK(second, subscribe, "hall/", true);
    NETWORK(second, follow, endpoint, true);
    RUN_UNTIL(publisher->subscribers == 2);

    NETWORK(publisher, publish, "hallway/", loka_slice_of("other"));
    NETWORK(publisher, publish, "hall/", loka_slice_of("wanted"));
    RUN_UNTIL(first->frames && second->frames);
    cr_assert(eq(sz, first->frames, 1));
    cr_assert(eq(str, (char *)first->last, "wanted"));

    NETWORK(first, subscribe, "hall/", false);
    NETWORK(second, follow, endpoint, false);
    RUN_UNTIL(publisher->departures);
    cr_assert(eq(str, (char *)publisher->last, "hall/"));
}

Test(bus, thousands_of_subscriptions_all_arrive)
{
    peer_t *publisher = add_peer(), *follower = add_peer();
    for (int i = 0; i < 3000; i++)
        NETWORK(follower, subscribe, test_format("%d/", i), true);
    NETWORK(follower, follow, loka_bus_serve_streams(publisher->bus, local_endpoint(), NULL), true);
    RUN_UNTIL(publisher->subscribers == 3000);
}

Test(bus, a_sleeping_loop_wakes_when_the_machine_is_due)
{
    peer_t *peer = add_peer();
    peer->due_s = loka_clock_now().steady_s + 0.02;
    while (loka_clock_now().steady_s < peer->due_s)
        uv_run(&peer->loop, UV_RUN_ONCE);
    cr_assert(lt(sz, peer->runs, 10), "it must sleep, not spin");
}

Test(bus, polling_ends_on_input_or_when_the_machine_is_due)
{
    peer_t *peer = add_peer();
    call(peer, LINK, serve(peer, ANY_PORT), "to myself");
    while (!peer->answers)
        loka_bus_poll(peer->bus, INFINITY);
    peer->due_s = loka_clock_now().steady_s + 0.02;
    loka_bus_poll(peer->bus, INFINITY);
    cr_assert(loka_clock_now().steady_s >= peer->due_s);
}

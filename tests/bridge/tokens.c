#include "world.h"

#include <time.h>

TestSuite(tokens, .init = world_start, .fini = world_stop);

static loka_status_t status_of(peer_t *peer, const char *target, const char *method,
                               const char *arguments)
{
    return peer_call(peer, target, method, test_json(arguments)).status;
}

static reply_t hello(peer_t *peer, const char *token)
{
    return peer_call(peer, "/bridge", "hello", LOKA_LIST_OF(loka_text(token)));
}

static loka_client_t *client_with(const char *token)
{
    loka_value_t bridge = world_bridge();
    loka_error_t error;
    loka_client_t *client = loka_client_new(
        &(loka_client_options_t){ .token = token,
                                  .bridge = loka_value_get(bridge, "client_endpoint").text,
                                  .bridge_key = loka_value_get(bridge, "client_key").text,
                                  .timeout_s = TEST_PATIENCE_S },
        &error);
    cr_assert(client != NULL, "%s", error.message);
    return client;
}

/* Every call of a peer claims to be an admin's. */
Test(tokens, each_role_may_do_only_its_own)
{
    peer_t *visitor = world_join("visitor"), *builder = world_join("builder");
    cr_assert(eq(int, status_of(visitor, "cube", "grab", "[]"), LOKA_OK));
    cr_assert(eq(int, status_of(visitor, "cube", "destroy", "[]"), LOKA_FORBIDDEN));
    cr_assert(eq(int, status_of(visitor, "/naming", "list", "[]"), LOKA_FORBIDDEN));
    cr_assert(eq(int, status_of(visitor, "/nodes", "components", "[]"), LOKA_FORBIDDEN));
    const char *node = test_format("/%s", world_ask("cube", "loka.where", "[]").text);
    cr_assert(eq(int, status_of(visitor, node, "snapshot", "[\"hall\"]"), LOKA_FORBIDDEN));

    cr_assert(eq(int, status_of(builder, "cube", "destroy", "[]"), LOKA_OK));
    cr_assert(eq(int, status_of(builder, "/naming", "list", "[]"), LOKA_OK));
    cr_assert(eq(int, status_of(builder, "/naming", "read", "[\"token\"]"), LOKA_FORBIDDEN));
    cr_assert(eq(int, status_of(world_join("admin"), "/naming", "status", "[]"), LOKA_OK));
}

Test(tokens, components_see_the_name_that_the_bridge_gave)
{
    peer_t *peer = peer_open(world_port);
    loka_value_t identity =
        hello(peer, world_token("{\"role\":\"visitor\",\"name\":\"Ada\"}")).value;
    cr_assert(loka_value_equal(loka_value_get(identity, "label"), loka_text("Ada")));
    cr_assert(loka_value_equal(loka_value_get(identity, "environment"), loka_text("hall")));
    peer_ask(peer, "cube", "grab", loka_void());
    loka_value_t holder = world_ask("cube", "loka.get", "[\"grabbable.holder\"]");
    cr_assert(loka_value_equal(holder, loka_value_get(identity, "name")));
    cr_assert(
        eq(int, status_of(world_join("visitor"), "cube", "move", "[[1,1,1]]"), LOKA_FORBIDDEN));
}

Test(tokens, an_unknown_expired_or_damaged_token_admits_nobody)
{
    const char *const tokens[] = { "0123456789abcdef",
                                   world_token("{\"role\": \"admin\", \"expires\": 1000}"),
                                   world_token("{\"role\": \"admin\", \"expires\": \"soon\"}") };
    for (size_t i = 0; i < LOKA_COUNT(tokens); i++) {
        peer_t *peer = peer_open(world_port);
        cr_assert(eq(int, hello(peer, tokens[i]).status, LOKA_FORBIDDEN));
        cr_assert(eq(int, status_of(peer, "cube", "grab", "[]"), LOKA_FORBIDDEN));
    }
}

Test(tokens, revoking_cuts_those_who_are_inside)
{
    const char *token = world_token("{\"role\": \"visitor\"}");
    peer_t *peer = peer_open(world_port), *other = world_join("visitor");
    cr_assert(eq(int, hello(peer, token).status, LOKA_OK));
    world_revoke(token);
    TEST_WAIT_UNTIL(peer_read(peer)->is_closed);
    TEST_CONTAINS(peer->close_reason, "revoked");
    cr_assert(eq(int, status_of(other, "/bridge", "time", "[]"), LOKA_OK));
}

Test(tokens, expiry_cuts_those_who_are_inside)
{
    peer_t *peer = peer_open(world_port);
    const char *record = test_format("{\"role\": \"visitor\", \"expires\": %ld}", time(NULL) + 4);
    cr_assert(eq(int, hello(peer, world_token(record)).status, LOKA_OK));
    TEST_WAIT_UNTIL(peer_read(peer)->is_closed);
    TEST_CONTAINS(peer->close_reason, "expired");
}

Test(tokens, a_confined_token_reaches_its_environment_and_the_neighbours)
{
    peer_t *peer = peer_open(world_port);
    hello(peer, world_token("{\"role\": \"builder\", \"environment\": \"hall\"}"));
    cr_assert(eq(int, status_of(peer, "cube", "grab", "[]"), LOKA_OK));
    cr_assert(eq(int, status_of(peer, "ball", "grab", "[]"), LOKA_OK));
    cr_assert(eq(int, status_of(peer, "/bridge", "watch", "[\"yard\"]"), LOKA_OK));
    cr_assert(eq(int, status_of(peer, "gold", "grab", "[]"), LOKA_FORBIDDEN));
    cr_assert(eq(int, status_of(peer, "/bridge", "watch", "[\"vault\"]"), LOKA_FORBIDDEN));
    cr_assert(eq(int, status_of(peer, "/naming", "list", "[]"), LOKA_FORBIDDEN));

    world_ask("hall", "loka.set", "[\"space.neighbours\", []]");
    TEST_WAIT_UNTIL(peer_read(peer)->is_closed);
    TEST_CONTAINS(peer->close_reason, "no longer a neighbour");
}

Test(tokens, libloka_goes_through_the_bridge_with_its_token_s_role)
{
    const char *token = world_token("{\"role\": \"visitor\"}");
    loka_client_t *visitor = client_with(token);
    loka_client_t *builder = client_with(world_token("{\"role\": \"builder\"}"));
    loka_value_t total;
    cr_assert(eq(int, loka_client_ask(builder, "clicks", "add", test_json("[5]"), &total, NULL),
                 LOKA_OK));
    cr_assert(eq(i64, total.integer, 5));
    cr_assert(eq(int, loka_client_ask(visitor, "cube", "grab", loka_void(), NULL, NULL), LOKA_OK));
    cr_assert(eq(int, loka_client_ask(visitor, "cube", "destroy", loka_void(), NULL, NULL),
                 LOKA_FORBIDDEN));

    world_revoke(token);
    loka_client_set_timeout(visitor, 0.5);
    TEST_WAIT_UNTIL(loka_client_ask(visitor, "cube", "grab", loka_void(), NULL, NULL) ==
                    LOKA_UNAVAILABLE);
    loka_client_destroy(&visitor);
    loka_client_destroy(&builder);
}

static void count_success(void *context, loka_value_t result, const loka_error_t *error)
{
    (void)result;
    *(int *)context += !error;
}

Test(tokens, libloka_is_slowed_past_a_visitor_s_window_and_loses_no_call)
{
    enum { CALLS = 6000 };
    loka_client_t *client = client_with(world_token("{\"role\": \"visitor\"}"));
    int successes = 0;
    for (int i = 0; i < CALLS; i++)
        loka_client_call(client, "cube", "grab", loka_void(), count_success, &successes);
    loka_client_finish(client);
    loka_client_destroy(&client);
    cr_assert(eq(int, successes, CALLS));
}

Test(tokens, libloka_with_an_unknown_token_cannot_connect)
{
    loka_client_t *client = client_with("0123456789abcdef");
    loka_client_set_timeout(client, 1);
    loka_error_t error;
    loka_client_ask(client, "clicks", "add", test_json("[5]"), NULL, &error);
    cr_assert(eq(int, error.status, LOKA_UNAVAILABLE));
    TEST_CONTAINS(error.message, "does not admit this token");
    loka_client_destroy(&client);
}

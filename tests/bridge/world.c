#include "world.h"

#include "service/secrets.h"
#include "value/check.h"

int world_port;
loka_client_t *world_admin;

static loka_arena_t results;

static const char world[] =
    "environments:\n"
    "  hall: {components: {space: {spawn: [1, 2, 3], neighbours: [yard]}}}\n"
    "  yard: {components: {space: {}}}\n"
    "  vault: {components: {space: {}}}\n"
    "entry: hall\n"
    "entities:\n"
    "  cube: {in: hall, components: {transform: {}, shape: {}, grabbable: {}}}\n"
    "  clicks: {in: hall, components: {counter: {}}}\n"
    "  ball: {in: yard, components: {transform: {}, grabbable: {}}}\n"
    "  gold: {in: vault, components: {transform: {}, grabbable: {}}}\n";

void world_start(void)
{
    const char *file = test_write(test_format("%s/world.yaml", test_folder()), world);
    world_port = (int)strtol(strrchr(test_cluster_up(file, 2).url, ':') + 1, NULL, 10);
    loka_error_t error;
    world_admin = loka_client_new(&(loka_client_options_t){ .timeout_s = TEST_PATIENCE_S }, &error);
    cr_assert(world_admin != NULL, "%s", error.message);
}

void world_stop(void)
{
    loka_client_destroy(&world_admin);
    test_cluster_down();
    peers_free();
    loka_arena_free(&results);
}

static loka_value_t ask(const char *target, const char *method, loka_value_t arguments)
{
    loka_value_t result;
    loka_error_t error;
    if (loka_client_ask(world_admin, target, method, arguments, &result, &error) != LOKA_OK)
        cr_fatal("%s %s: %s", target, method, error.message);
    loka_value_t kept = loka_value_clone(&results, result);
    loka_value_free(&result);
    return kept;
}

loka_value_t world_ask(const char *target, const char *method, const char *arguments)
{
    return ask(target, method, test_json(arguments));
}

loka_value_t world_bridge(void)
{
    loka_value_t members = loka_value_get(world_ask("/naming", "status", "[]"), "members");
    LOKA_EACH (member, members)
        if (loka_value_equal(loka_value_get(*member, "kind"), loka_text("bridge")))
            return *member;
    return loka_void();
}

static void define_token(const char *token, loka_value_t record)
{
    char key[LOKA_KEY_TEXT_SIZE];
    loka_token_key(token, key);
    ask("/naming", "define",
        LOKA_LIST_OF(LOKA_LIST_OF(LOKA_LIST_OF(loka_text("token"), loka_text(key), record))));
}

const char *world_token(const char *record)
{
    char token[LOKA_TOKEN_SIZE];
    loka_token_generate(token);
    define_token(token, test_json(record));
    return test_format("%s", token);
}

void world_revoke(const char *token)
{
    define_token(token, loka_void());
}

peer_t *world_join(const char *role)
{
    peer_t *peer = peer_open(world_port);
    const char *token = world_token(test_format("{\"role\": \"%s\"}", role));
    peer_ask(peer, "/bridge", "hello", LOKA_LIST_OF(loka_text(token)));
    return peer;
}

const char *world_arrive(peer_t *peer, const char *token)
{
    loka_value_t options = LOKA_MAP_OF({ "avatar", loka_bool(true) });
    loka_value_t identity =
        peer_ask(peer, "/bridge", "hello", LOKA_LIST_OF(loka_text(token), options));
    return loka_value_text(loka_value_get(identity, "name"), "");
}

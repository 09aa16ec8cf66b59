/* What the bridge does before any token is shown, which needs no cluster. */
#include "peer.h"

#include "service/secrets.h"
#include "support/support.h"

#include <signal.h>

static const char *cluster;
static test_process_t bridge;
static int port;

static void start(void)
{
    const char *folder = test_folder();
    loka_cluster_file_t file = { (char *[]){ (char *)test_format("ipc://%s/none", folder), NULL } };
    loka_keys_generate(&file.keys);
    cluster = test_format("%s/cluster.json", folder);
    cr_assert(eq(int, loka_cluster_file_write(cluster, &file, NULL), LOKA_OK));

    bridge = test_start(TEST_WORDS(test_program("loka-bridge"), "--cluster", cluster, "--port", "0",
                                   "--origin", "https://world.example"),
                        NULL);
    static const char prefix[] = "serving http://127.0.0.1:";
    const char *line;
    TEST_WAIT_UNTIL((line = strstr(test_read(bridge.err_path), prefix)));
    port = (int)strtol(line + strlen(prefix), NULL, 10);
}

static void stop(void)
{
    test_result_t result = test_stop(bridge, SIGTERM);
    cr_assert(result.status == 0 && !result.out[0], "%d: %s", result.status, result.err);
    peers_free();
}

TestSuite(doors, .init = start, .fini = stop);

static const char *get(const char *path, const char *host)
{
    return peer_request(port, test_format("GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, host));
}

static const char *open_from(const char *origin, const char *host)
{
    return peer_request(port,
                        peer_upgrade(test_format("Host: %s\r\nOrigin: %s\r\n", host, origin)));
}

static void assert_closes(peer_t *peer, int code, const char *reason)
{
    TEST_WAIT_UNTIL(peer_read(peer)->is_closed);
    cr_assert(eq(int, peer->close_code, code));
    TEST_CONTAINS(peer->close_reason, reason);
}

Test(doors, pages_come_with_safe_headers)
{
    const char *answer = get("/", "localhost:7400");
    TEST_CONTAINS(answer, "200 OK\r\nContent-Type: text/html");
    TEST_CONTAINS(answer, "Content-Security-Policy: default-src 'self'");
    TEST_CONTAINS(answer, "X-Content-Type-Options: nosniff");
    TEST_CONTAINS(get("/viewer.js", "[::1]:7400"), "200 OK");
}

Test(doors, nothing_else_is_served)
{
    TEST_CONTAINS(get("/../cluster.json", "127.0.0.1"), " 404 ");
    TEST_CONTAINS(peer_request(port, "POST / HTTP/1.1\r\nHost: localhost\r\n\r\n"), " 405 ");
    cr_assert(eq(str, (char *)peer_request(port, "CONNECT localhost HTTP/1.1\r\n\r\n"), ""));
}

Test(doors, a_page_from_another_origin_may_not_connect)
{
    TEST_CONTAINS(open_from("http://localhost:7400", "localhost:7400"), " 101 ");
    TEST_CONTAINS(open_from("https://world.example", "localhost:7400"), " 101 ");
    const char *const others[] = { "https://other.example", "http://localhost:8000", "null",
                                   "https://world.example.org", "http://world.example" };
    for (size_t i = 0; i < LOKA_COUNT(others); i++)
        TEST_CONTAINS(open_from(others[i], "localhost:7400"), " 403 ");
}

Test(doors, a_foreign_name_for_loopback_is_refused)
{
    TEST_CONTAINS(get("/", "other.example"), " 403 ");
    TEST_CONTAINS(get("/", "127.0.0.1.other.example"), " 403 ");
    TEST_CONTAINS(open_from("http://other.example", "other.example"), " 403 ");
    TEST_CONTAINS(open_from("https://world.example", "world.example"), " 101 ");
}

Test(doors, a_taken_port_is_named)
{
    test_result_t result = test_run(TEST_WORDS(test_program("loka-bridge"), "--cluster", cluster,
                                               "--port", test_format("%d", port)),
                                    NULL);
    cr_assert(eq(int, result.status, 78));
    TEST_CONTAINS(result.err, test_format("port %d is in use", port));
}

Test(doors, nothing_is_done_before_hello)
{
    peer_t *peer = peer_open(port);
    cr_assert(eq(int, peer_call(peer, "cube", "grab", loka_void()).status, LOKA_FORBIDDEN));
    reply_t reply = peer_call(peer, "/bridge", "watch", test_json("[\"hall\"]"));
    cr_assert(eq(int, reply.status, LOKA_FORBIDDEN));
    TEST_CONTAINS(reply.value.text, "hello");
    reply = peer_call(peer, "/bridge", "hello", test_json("[7]"));
    cr_assert(eq(int, reply.status, LOKA_BAD_ARGUMENT));
}

Test(doors, a_malformed_message_ends_only_its_own_connection)
{
    peer_t *other = peer_open(port), *garbled = peer_open(port), *chatty = peer_open(port);
    peer_send(garbled, OPCODE_BINARY, loka_slice_of("\xff\xff\xff"), 3);
    assert_closes(garbled, 1007, "malformed");
    peer_send(chatty, OPCODE_TEXT, loka_slice_of("hello"), 5);
    assert_closes(chatty, 1003, "binary");
    cr_assert(eq(int, peer_call(other, "/bridge", "time", loka_void()).status, LOKA_FORBIDDEN));
}

Test(doors, an_oversized_message_is_refused_at_its_first_bytes)
{
    peer_t *peer = peer_open(port);
    peer_send(peer, OPCODE_BINARY, loka_slice_of("start"), (64 << 10) + 1);
    assert_closes(peer, 1009, "64 KiB");
}

Test(doors, a_batch_of_too_many_calls_is_refused)
{
    peer_t *peer = peer_open(port);
    for (int i = 0; i <= 4096; i++)
        peer_add(peer, "cube", "grab", loka_void());
    peer_flush(peer);
    assert_closes(peer, 1009, "4096 calls");
}

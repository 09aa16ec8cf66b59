/* The `events` endpoint, as outside tools use it. */
#include "world.h"

#include "bus/cluster_file.h"

#include <zmq.h>

TestSuite(outside, .fini = test_cluster_down);

static const char *endpoint(void)
{
    return loka_value_text(loka_value_get(test_cluster_status(), "events"), "");
}

/* The block of code that follows those words in the manual. */
static const char *block_after(const char *words)
{
    const char *at = strstr(test_read(test_source("docs/topics.md")), words);
    cr_assert(at != NULL, "the manual does not say '%s'", words);
    at = strchr(strstr(at, "```"), '\n') + 1;
    return test_format("%.*s", (int)(strstr(at, "```") - at), at);
}

static test_process_t start_script(const char *folder, const char *script)
{
    const char *path = test_write(test_format("%s/script.py", folder), script);
    return test_start(TEST_WORDS("/usr/bin/python3", path, endpoint()), NULL);
}

/* A plain subscriber is not told when its subscription has arrived, so this goes on producing. */
static void await_script(test_process_t script)
{
    TEST_WAIT_UNTIL((TEST_LOKA_OK("call", "clicks", "add", "1"),
                     *test_read(script.out_path) || *test_read(script.err_path)));
    assert_same(test_read(script.err_path), "", __LINE__);
}

Test(outside, the_manuals_five_lines_get_what_watch_prints)
{
    world_start();
    const char *text = block_after("`follow.py`");
    cr_assert(eq(sz, count_lines(text), 5));
    cr_assert(eq(int, strncmp(endpoint(), "ipc://", 6), 0));
    test_process_t script = start_script(test_folder(), text);
    await_script(script);

    test_process_t watcher = START_LOKA("watching", "watch");
    TEST_LOKA_OK("call", "clicks", "add", "1000");
    const char *line = test_stop(watcher, SIGTERM).out;
    cr_assert(eq(sz, count_lines(line), 1));
    TEST_WAIT_UNTIL(strstr(test_read(script.out_path), line));
    test_stop(script, SIGTERM);
}

Test(outside, the_manuals_decoder_reads_every_kind_of_value)
{
    world_start();
    const char *folder = test_folder();
    cr_assert(eq(int, chdir(folder), 0));
    cr_assert(eq(int, symlink(test_source("proto"), "proto"), 0));
    test_output(TEST_WORDS("sh", "-c", block_after("Generate the decoder")));
    test_process_t script = start_script(folder, block_after("`decode.py`"));
    await_script(script);

    static const char *const cases[][2] = {
        { "null", "None None\n" },
        { "false", "boolean False\n" },
        { "-9007199254740993", "integer -9007199254740993\n" },
        { "0.1", "number 0.1\n" },
        { "\"a b\"", "text a b\n" },
        { "{\"$bytes\":\"AAE=\"}", "data b'\\x00\\x01'\n" },
        { "[1.5,2]", "numbers items: 1.5\nitems: 2" },
        { "{\"position\":[1.5,2,3],\"rotation\":[0,0,0,1]}", "pose position: 1.5\n" },
        { "{\"x\":[1,\"a\"]}", "json {\"x\":[1,\"a\"]}\n" },
    };
    for (size_t i = 0; i < LOKA_COUNT(cases); i++) {
        TEST_LOKA_OK("call", "clicks", "loka.produce", "Said", cases[i][0]);
        const char *expected = test_format("clicks Said %s", cases[i][1]);
        TEST_WAIT_UNTIL(strstr(test_read(script.out_path), expected));
    }
    test_stop(script, SIGTERM);
}

static void *subscriber(void *context, const char *topic)
{
    void *socket = zmq_socket(context, ZMQ_SUB);
    zmq_setsockopt(socket, ZMQ_LINGER, &(int){ 0 }, sizeof(int));
    zmq_setsockopt(socket, ZMQ_SUBSCRIBE, topic, strlen(topic));
    return socket;
}

/* Adds the frames that have arrived to `*heard`, with `.` for what is not printable. */
static bool hears(void *socket, const char **heard, const char *part)
{
    char bytes[4096];
    for (int size; (size = zmq_recv(socket, bytes, sizeof bytes, ZMQ_DONTWAIT)) >= 0;) {
        cr_assert(le(int, size, sizeof bytes));
        for (int i = 0; i < size; i++)
            if (bytes[i] < ' ' || bytes[i] > '~')
                bytes[i] = '.';
        *heard = test_format("%s<%.*s>", *heard, size, bytes);
    }
    return strstr(*heard, part);
}

static void add_everywhere(void)
{
    call_all("[\"clicks\",\"add\",1]\n[\"steps\",\"add\",1]\n[\"loner\",\"add\",1]\n");
}

Test(outside, the_empty_prefix_gets_all_and_json_is_made_only_while_it_is_wanted)
{
    world_start();
    void *context = zmq_ctx_new(), *all = subscriber(context, "");
    void *json = subscriber(context, "/json/yard/");
    const char *heard = "", *json_heard = "";
    zmq_connect(all, endpoint());
    TEST_WAIT_UNTIL((add_everywhere(), hears(all, &heard, "</loner/Changed/>") &&
                                           strstr(heard, "<hall/clicks/Changed/>") &&
                                           strstr(heard, "<yard/steps/Changed/>")));
    cr_assert(eq(ptr, strstr(heard, "/json/"), NULL));

    zmq_connect(json, endpoint());
    TEST_WAIT_UNTIL((add_everywhere(), hears(json, &json_heard, "</json/yard/steps/Changed/><{")));
    TEST_WAIT_UNTIL(hears(all, &heard, "</json/yard/"));
    cr_assert(eq(ptr, strstr(heard, "</json/hall/"), NULL));
    zmq_close(all);
    zmq_close(json);
    zmq_ctx_term(context);
}

Test(outside, a_node_publishes_only_what_is_wanted)
{
    start_world(world_yaml, 1);
    test_process_t watcher = START_LOKA("watching", "watch", "hall/clicks/");
    /* The start of every tap's topic, which asks for nothing by itself. */
    void *context = zmq_ctx_new(), *taps = subscriber(context, "\t");
    const char *heard = "";
    zmq_connect(taps, loka_value_get(loka_value_at(members("nodes"), 0), "stream").text);
    TEST_WAIT_UNTIL((add_everywhere(), hears(taps, &heard, "clicks")));

    TEST_LOKA_OK("call", "cube", "move", "[1,2,3]");
    TEST_LOKA_OK("create", "other", "--in", "hall", "counter");
    TEST_LOKA_OK("call", "other", "add", "1");
    heard = "";
    TEST_LOKA_OK("call", "clicks", "loka.produce", "Last");
    TEST_WAIT_UNTIL(hears(taps, &heard, "Last"));
    cr_assert(
        eq(sz,
           count_parts(heard, "other") + count_parts(heard, "cube") + count_parts(heard, "steps"),
           0),
        "%s", heard);
    test_stop(watcher, SIGTERM);
    zmq_close(taps);
    zmq_ctx_term(context);
}

/* ZMQ_EVENT_HANDSHAKE_SUCCEEDED, or why not. */
static int handshake(void *context, void *socket, const loka_keys_t *keys)
{
    const char *name = test_format("inproc://%p", socket);
    zmq_socket_monitor(socket, name,
                       ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
    void *monitor = zmq_socket(context, ZMQ_PAIR);
    zmq_setsockopt(monitor, ZMQ_RCVTIMEO, &(int){ TEST_PATIENCE_S * 1000 }, sizeof(int));
    zmq_connect(monitor, name);
    zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, keys->server_key, LOKA_KEY_TEXT_SIZE);
    zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, keys->public_key, LOKA_KEY_TEXT_SIZE);
    zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, keys->secret_key, LOKA_KEY_TEXT_SIZE);
    zmq_connect(socket, endpoint());
    uint16_t event = 0;
    zmq_recv(monitor, &event, sizeof event, 0);
    zmq_socket_monitor(socket, NULL, 0);
    zmq_close(monitor);
    return event;
}

Test(outside, over_tcp_the_cluster_key_gets_in_and_a_token_does_not)
{
    test_cluster_data();
    TEST_LOKA_OK("up", world_with(world_yaml), "--port", "0", "--tcp", "--detach");
    cr_assert(eq(int, strncmp(endpoint(), "tcp://127.0.0.1:", 16), 0));
    loka_cluster_file_t cluster;
    cr_assert(eq(int, loka_cluster_file_read(NULL, &cluster, NULL), LOKA_OK));
    loka_keys_t guest = cluster.keys;
    loka_value_t token = test_json(TEST_LOKA_OK("token", "visitor", "--json"));
    loka_keys_from_token(loka_value_get(token, "token").text, &guest);

    void *context = zmq_ctx_new(), *tool = subscriber(context, "hall/");
    void *visitor = subscriber(context, "hall/");
    const char *heard = "";
    cr_assert(eq(int, handshake(context, tool, &cluster.keys), ZMQ_EVENT_HANDSHAKE_SUCCEEDED));
    TEST_WAIT_UNTIL((add_everywhere(), hears(tool, &heard, "<hall/clicks/Changed/>")));
    cr_assert(eq(int, handshake(context, visitor, &guest), ZMQ_EVENT_HANDSHAKE_FAILED_AUTH));
    zmq_close(tool);
    zmq_close(visitor);
    zmq_ctx_term(context);
    loka_cluster_file_free(&cluster);
}

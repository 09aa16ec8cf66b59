/* `loka watch`, and libloka's watches. */
#include "world.h"

#include "base/buffer.h"

#include <loka/watch.h>

TestSuite(watching, .init = world_start, .fini = test_cluster_down);

Test(watching, a_prefix_gets_every_later_event_that_it_starts_and_no_other)
{
    test_process_t all = START_LOKA("watching", "watch");
    test_process_t some = START_LOKA("watching", "watch", "ha");
    test_process_t one = START_LOKA("watching", "watch", "/loner/Changed/");
    call_all("[\"clicks\",\"add\",5]\n[\"steps\",\"add\",6]\n[\"loner\",\"add\",7]\n"
             "[\"cube\",\"move\",[1,2,3]]\n");
    TEST_LOKA_OK("call", "/nodes", "create", "{\"name\":\"hangar\",\"environment\":true}");
    TEST_LOKA_OK("create", "late", "--in", "hangar", "counter");
    TEST_LOKA_OK("call", "late", "add", "8");

    cr_assert(eq(sz, count_lines(test_stop(all, SIGTERM).out), 4));
    const char *out = test_stop(some, SIGINT).out;
    cr_assert(eq(sz, count_lines(out), 2));
    TEST_CONTAINS(out, "{\"environment\":\"hall\",\"source\":\"clicks\",\"event\":\"Changed\","
                       "\"value\":5,\"time\":");
    TEST_CONTAINS(out, "{\"environment\":\"hangar\",\"source\":\"late\"");
    test_result_t result = test_stop(one, SIGTERM);
    cr_assert(eq(int, result.status, 0));
    cr_assert(eq(sz, count_lines(result.out), 1));
    TEST_CONTAINS(result.out, "\"environment\":\"\",\"source\":\"loner\"");
    TEST_CONTAINS(result.out, "\"sequence\":1}");
    FAILS(1, "a prefix must be a start of", "watch", "a\nb");
}

Test(watching, a_node_that_is_drained_leaves_no_gap)
{
    test_process_t watcher = START_LOKA("watching", "watch", "hall/");
    call_all(numbered_lines("[\"clicks\",\"add\",1%d]", 100));
    TEST_LOKA_OK("drain", TEST_LOKA_OK("where", "clicks"));
    call_all(numbered_lines("[\"clicks\",\"add\",1%d]", 100));
    test_result_t result = test_stop(watcher, SIGTERM);
    cr_assert(eq(sz, count_lines(result.out), 200));
    TEST_CONTAINS(result.out, "\"sequence\":200}");
    assert_same(result.err, "watching\n", __LINE__);
}

typedef struct {
    loka_buffer_t seen;
    int gaps;
} notes_t;

static void note_event(void *context, const loka_watched_t *event)
{
    char *json = loka_value_to_json(event->value);
    loka_buffer_print(&((notes_t *)context)->seen, "%s %s %s;", event->source, event->event, json);
    free(json);
}

static void note_gap(void *context, const char *cause)
{
    (void)cause;
    ((notes_t *)context)->gaps++;
}

static bool has_seen(loka_client_t *client, const notes_t *notes, const char *part)
{
    loka_client_poll(client, 0.01);
    return notes->seen.size && strstr((const char *)notes->seen.data, part);
}

static loka_client_t *client_with(const char *token_json)
{
    loka_value_t bridge = loka_value_at(members("bridges"), 0);
    loka_error_t error;
    loka_client_t *client = loka_client_new(
        &(loka_client_options_t){ .token = loka_value_get(test_json(token_json), "token").text,
                                  .bridge = loka_value_get(bridge, "client_endpoint").text,
                                  .bridge_key = loka_value_get(bridge, "client_key").text,
                                  .timeout_s = TEST_PATIENCE_S },
        &error);
    cr_assert(client != NULL, "%s", error.message);
    return client;
}

Test(watching, a_token_gets_events_and_exact_poses_once_each_until_its_watch_ends)
{
    loka_client_t *client = client_with(TEST_LOKA_OK("token", "builder", "--json"));
    notes_t hall = { 0 }, all = { 0 };
    loka_error_t error;
    loka_watch_t *watch = loka_watch_new(
        client, &(loka_watch_options_t){ "hall/", true, note_event, note_gap, &hall }, &error);
    cr_assert(watch != NULL, "%s", error.message);
    cr_assert(loka_watch_new(client, &(loka_watch_options_t){ "", false, note_event, NULL, &all },
                             &error) != NULL);

    TEST_LOKA_OK("call", "cube", "move", "[0.123456789,0,0]");
    TEST_WAIT_UNTIL(has_seen(client, &hall, "cube"));
    TEST_LOKA_OK("call", "clicks", "add", "1");
    TEST_WAIT_UNTIL(has_seen(client, &hall, "clicks"));
    loka_watch_destroy(&watch);
    TEST_LOKA_OK("call", "clicks", "add", "1");
    TEST_WAIT_UNTIL(has_seen(client, &all, "Changed 2"));
    cr_assert(eq(int, loka_client_mark(client, "done", &error), LOKA_OK));
    TEST_WAIT_UNTIL(has_seen(client, &all, "done"));

    assert_same((const char *)hall.seen.data,
                "cube loka.pose {\"position\":[0.123456789,0,0],\"rotation\":[0,0,0,1]};"
                "clicks Changed 1;",
                __LINE__);
    assert_same((const char *)all.seen.data,
                "clicks Changed 1;clicks Changed 2;loka loka.mark \"done\";", __LINE__);
    loka_client_destroy(&client);
    loka_buffer_free(&hall.seen);
    loka_buffer_free(&all.seen);
}

static loka_status_t try_prefix(loka_client_t *client, const char *prefix)
{
    loka_error_t error = { LOKA_OK };
    loka_watch_t *watch =
        loka_watch_new(client, &(loka_watch_options_t){ prefix, .on_event = note_event }, &error);
    loka_watch_destroy(&watch);
    return error.status;
}

Test(watching, a_token_watches_only_what_it_may_perceive)
{
    loka_client_t *visitor = client_with(TEST_LOKA_OK("token", "visitor", "--json"));
    loka_client_t *confined =
        client_with(TEST_LOKA_OK("token", "builder", "--env", "hall", "--json"));
    cr_assert(eq(int, try_prefix(visitor, "yard/"), LOKA_OK));
    cr_assert(eq(int, try_prefix(visitor, ""), LOKA_FORBIDDEN));
    cr_assert(eq(int, try_prefix(visitor, "/loner/"), LOKA_FORBIDDEN));
    cr_assert(eq(int, loka_client_mark(visitor, "x", NULL), LOKA_FORBIDDEN));
    cr_assert(eq(int, try_prefix(confined, "hall/cl"), LOKA_OK));
    cr_assert(eq(int, try_prefix(confined, "hall"), LOKA_FORBIDDEN));
    cr_assert(eq(int, try_prefix(confined, "yard/"), LOKA_FORBIDDEN));
    loka_client_destroy(&visitor);
    loka_client_destroy(&confined);
}

static bool is_back(loka_client_t *client, const notes_t *notes)
{
    loka_client_poll(client, 0.01);
    return notes->gaps;
}

Test(watching, a_watch_that_the_bridge_forgets_comes_back_and_tells_of_the_gap)
{
    loka_client_t *client = client_with(TEST_LOKA_OK("token", "builder", "--json"));
    notes_t notes = { 0 };
    loka_error_t error;
    cr_assert(loka_watch_new(
                  client, &(loka_watch_options_t){ "hall/", false, note_event, note_gap, &notes },
                  &error) != NULL);
    /* The bridge forgets the filter, as it does when it forgets the link. */
    cr_assert(
        eq(int,
           loka_client_ask(client, "/bridge", "unlisten", LOKA_LIST_OF(loka_int(1)), NULL, &error),
           LOKA_OK));
    TEST_WAIT_UNTIL(is_back(client, &notes));
    TEST_LOKA_OK("call", "clicks", "add", "1");
    TEST_WAIT_UNTIL(has_seen(client, &notes, "clicks Changed 1"));
    loka_client_destroy(&client);
    loka_buffer_free(&notes.seen);
}

/* Saving a component's file while its world runs. */
#include "rig/cluster.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NODES = 2, REPLACEMENTS = 20, WINDOW = 64, BALLAST_KB = 512 };

/* One component in each language. `Add` counts, and notes the version of the code that did. Version
 * 0 alone starts a timer, which every version would take. Ballast makes kept code show. */
static const struct {
    const char *name, *ending, *source;
} languages[] = {
    { "in_c", "c",
      "#include <loka/component.h>\n"
      "typedef struct { int32_t count, version, ticks; } gauge_t;\n"
      "static char ballast[%2$d << 10];\n"
      "static loka_status_t add(loka_turn_t *turn) {\n"
      "    gauge_t *gauge = loka_self(turn); gauge->count++; gauge->version = %1$d;\n"
      "    if (!ballast[0]) memset(ballast, 1, sizeof ballast);\n"
      "    return LOKA_OK; }\n"
      "static loka_status_t tick(loka_turn_t *turn) {\n"
      "    ((gauge_t *)loka_self(turn))->ticks++; return LOKA_OK; }\n"
      "static loka_status_t start(loka_turn_t *turn) {\n"
      "    return %1$d ? LOKA_OK : loka_timer_repeat(turn, \"tick\", 0.02); }\n"
      "const loka_component_t in_c_component = { \"in_c\", .size = sizeof(gauge_t),\n"
      "    .attached = start, .consumes = { { \"Add\", add } }, .methods = { { \"tick\", tick } "
      "},\n"
      "    .attributes = { { LOKA_FIELD(gauge_t, count) }, { LOKA_FIELD(gauge_t, version) },\n"
      "                    { LOKA_FIELD(gauge_t, ticks) } } };\n" },
    { "in_rules", "rules",
      "state { int count, version, ticks; }\n"
      "static char ballast[%2$d << 10];\n"
      "rule Add when (void Add) {\n"
      "    self->count++; self->version = %1$d;\n"
      "    if (!ballast[0]) memset(ballast, 1, sizeof ballast); }\n"
      "rule Tick when (void Tick) { self->ticks++; }\n"
      "attached { if (!%1$d) loka_timer_repeat(turn, \"Tick\", 0.02); }\n" },
    { "in_lua", "lua",
      "local ballast = string.rep('x', %2$d << 10)\n"
      "local function whole() return { type = 'int' } end\n"
      "return { attributes = { count = whole(), version = whole(), ticks = whole() },\n"
      "  consumes = { Add = function(self)\n"
      "    self.count = self.count + 1; self.version = %1$d; assert(#ballast > 0) end },\n"
      "  methods = { tick = function(self) self.ticks = self.ticks + 1 end },\n"
      "  attached = function(self) if %1$d == 0 then self:every(0.02, 'tick') end end }\n" },
};

enum { ENTITIES = NODES * LOKA_COUNT(languages) };

static const char *world;

static void end(void)
{
    client_close();
    test_cluster_down();
}

TestSuite(replacement, .fini = end);

static const char *entity(size_t index)
{
    return test_format("e%zu", index);
}

static int64_t number(size_t index, const char *attribute)
{
    return get(entity(index), test_format("%s.%s", languages[index / NODES].name, attribute))
        .integer;
}

/* In one step, so that `up` never sees half a file. */
static void save(const char *file, const char *text)
{
    const char *draft = test_write(test_format("%s/components/.draft", world), text);
    cr_assert(rename(draft, test_format("%s/components/%s", world, file)) == 0);
}

static const char *file_of(size_t language)
{
    return test_format("%s.%s", languages[language].name, languages[language].ending);
}

static void save_version(int version)
{
    for (size_t i = 0; i < LOKA_COUNT(languages); i++)
        save(file_of(i), test_format(languages[i].source, version, BALLAST_KB));
}

static loka_value_t node(size_t index, const char *key)
{
    return loka_value_get(loka_value_at(loka_value_get(test_cluster_status(), "nodes"), index),
                          key);
}

/* Each language has an entity on each node. */
static void start(void)
{
    world = world_with("{}", NULL);
    save_version(0);
    test_cluster_up(world, NODES);
    for (size_t i = 0; i < ENTITIES; i++)
        create(entity(i), test_format("\"node\": \"%s\", \"components\": {\"%s\": {}}",
                                      node(i % NODES, "id").text, languages[i / NODES].name));
}

static bool all_run(int version)
{
    bool do_all = true;
    for (size_t i = 0; i < ENTITIES; i++) {
        ask(entity(i), "loka.emit", "[\"Add\"]");
        do_all &= number(i, "version") == version;
    }
    return do_all;
}

static const char *log_of_up(void)
{
    return TEST_LOKA_OK("logs", "up");
}

/* ---- A stream of calls ---- */

static outcomes_t outcomes;
static int64_t sent[ENTITIES];
static bool is_streaming;

static loka_on_reply_t send_again;

static void send_to(int64_t *count)
{
    char name[8];
    snprintf(name, sizeof name, "e%d", (int)(count - sent));
    ++*count;
    loka_client_call(client(), name, "loka.emit", LOKA_LIST_OF(loka_text("Add")), send_again,
                     count);
}

static void send_again(void *context, loka_value_t result, const loka_error_t *error)
{
    count_outcome(&outcomes, result, error);
    if (is_streaming && !error)
        send_to(context);
}

/* Reading polls the client, which keeps the stream going. The pause leaves the compiler a core. */
static void replace_under_stream(int from, int to)
{
    is_streaming = true;
    for (size_t i = 0; i < WINDOW; i++)
        send_to(&sent[i % ENTITIES]);
    for (int version = from; version <= to; version++) {
        save_version(version);
        double started_s = test_now_s();
        for (size_t i = 0; i < ENTITIES; i += number(i, "version") == version) {
            cr_assert(test_now_s() - started_s < TEST_PATIENCE_S, "%s", log_of_up());
            usleep(3000);
        }
    }
    is_streaming = false;
    finish_without_error(client(), &outcomes);
}

typedef struct {
    long descriptors, code_mappings, resident_kb;
} holdings_t;

static holdings_t holdings_of(int64_t pid)
{
    holdings_t holdings = { 0 };
    DIR *folder = opendir(test_format("/proc/%d/fd", (int)pid));
    cr_assert(folder != NULL);
    while (readdir(folder))
        holdings.descriptors++;
    closedir(folder);
    const char *maps = test_output(TEST_WORDS("cat", test_format("/proc/%d/maps", (int)pid)));
    for (; (maps = strstr(maps, "loka-component")); maps++)
        holdings.code_mappings++;
    const char *status = test_output(TEST_WORDS("cat", test_format("/proc/%d/status", (int)pid)));
    holdings.resident_kb = strtol(strstr(status, "RssAnon:") + strlen("RssAnon:"), NULL, 10);
    return holdings;
}

Test(replacement, twenty_under_a_stream_of_calls_lose_none_and_keep_nothing)
{
    start();
    replace_under_stream(1, 1);
    int64_t pids[NODES];
    holdings_t before[NODES];
    for (size_t i = 0; i < NODES; i++)
        before[i] = holdings_of(pids[i] = node(i, "pid").integer);

    replace_under_stream(2, 1 + REPLACEMENTS);
    for (size_t i = 0; i < ENTITIES; i++)
        cr_assert(eq(i64, number(i, "count"), sent[i]));
    for (size_t i = 0; i < NODES; i++) {
        cr_assert(before[i].code_mappings > 0);
        TEST_WAIT_UNTIL(holdings_of(pids[i]).descriptors <= before[i].descriptors);
        holdings_t after = holdings_of(pids[i]);
        cr_assert(eq(long, after.code_mappings, before[i].code_mappings));
#ifndef __SANITIZE_ADDRESS__ /* It holds freed memory back, and reports leaks itself. */
        cr_assert(
            lt(long, after.resident_kb - before[i].resident_kb, REPLACEMENTS * BALLAST_KB / 4));
#endif
    }
}

/* ---- What goes and what stays ---- */

Test(replacement, attributes_stay_and_the_old_codes_timers_go)
{
    start();
    for (size_t i = 0; i < ENTITIES; i++)
        TEST_WAIT_UNTIL(number(i, "ticks") > 0);
    save_version(1);
    TEST_WAIT_UNTIL(all_run(1));
    int64_t ticks[ENTITIES];
    for (size_t i = 0; i < ENTITIES; i++)
        ticks[i] = number(i, "ticks");
    /* A clock on each node, whose timer is slower than theirs. */
    save("clock.rules",
         "state { int ticks; } attached { loka_timer_repeat(turn, \"Tick\", 0.1); }\n"
         "rule Tick when (void Tick) { self->ticks++; }");
    TEST_LOKA_OK("apply", world);
    for (size_t i = 0; i < NODES; i++) {
        ask(entity(i), "attach", "[\"clock\"]");
        TEST_WAIT_UNTIL(get(entity(i), "clock.ticks").integer > 0);
    }
    for (size_t i = 0; i < ENTITIES; i++) {
        cr_assert(ticks[i] > 0);
        cr_assert(eq(i64, number(i, "ticks"), ticks[i]));
    }
}

Test(replacement, a_broken_edit_leaves_the_old_code_running_and_says_why)
{
    start();
    for (size_t i = 0; i < LOKA_COUNT(languages); i++) {
        save(file_of(i), "\n\n)\n");
        TEST_WAIT_UNTIL(strstr(log_of_up(), test_format("components/%s:3:", file_of(i))));
    }
    cr_assert(all_run(0));
    save_version(1);
    TEST_WAIT_UNTIL(all_run(1));
}

Test(replacement, an_edit_while_the_cluster_stalls_is_applied_when_it_answers_again)
{
    start();
    int redis = (int)loka_value_get(loka_value_get(test_cluster_status(), "redis"), "pid").integer;
    kill(redis, SIGSTOP);
    save_version(1);
    TEST_WAIT_UNTIL((usleep(500000), strstr(log_of_up(), "trying again")));
    kill(redis, SIGCONT);
    TEST_WAIT_UNTIL(all_run(1));
}

Test(replacement, an_apply_that_is_killed_runs_again)
{
    /* A `cc` that kills the apply above it, once it finds the trap set. */
    const char *folder = test_folder(), *trap = test_format("%s/trap", folder);
    const char *script =
        test_format("#!/bin/sh\nrm %s && kill -KILL $PPID && exit 1\nexec %s \"$@\"\n", trap,
                    test_output(TEST_WORDS("sh", "-c", "command -v cc")));
    chmod(test_write(test_format("%s/cc", folder), script), 0700);
    setenv("PATH", test_format("%s:%s", folder, getenv("PATH")), 1);
    start();
    /* One file, so that there is one edit. */
    test_write(trap, "");
    save(file_of(0), test_format(languages[0].source, 1, BALLAST_KB));
    TEST_WAIT_UNTIL((ask("e0", "loka.emit", "[\"Add\"]"), number(0, "version") == 1));
    cr_assert(access(trap, F_OK) != 0);
}

Test(replacement, a_half_met_rule_outlives_a_move_and_a_restart_but_not_its_code)
{
    static const char adder[] = "state { int sum; }\n"
                                "rule Both when (int A and int B) { self->sum = A + B + %d; }\n%s";
    world = world_with("entities: {m: {components: {adder: {}}}}", NULL);
    save("adder.rules", test_format(adder, 0, "rule Old when (void Clear) { self->sum = 0; }"));
    test_cluster_up(world, NODES);
    ask("m", "loka.emit", "[\"A\", 40]");
    migrate("m", node(!strcmp(where("m"), node(0, "id").text), "id").text);
    end();
    test_cluster_up(world, NODES);
    ask("m", "loka.emit", "[\"B\", 2]");
    cr_assert(eq(i64, get("m", "adder.sum").integer, 42));

    ask("m", "loka.emit", "[\"A\", 5]");
    save("adder.rules", test_format(adder, 100, ""));
    TEST_LOKA_OK("apply", world);
    try_to("m", "loka.emit", "[\"Clear\"]");
    ask("m", "loka.emit", "[\"B\", 1]");
    cr_assert(eq(i64, get("m", "adder.sum").integer, 42));
    ask("m", "loka.emit", "[\"A\", 1]");
    cr_assert(eq(i64, get("m", "adder.sum").integer, 102));
}

/* Applies that version of `clock`, whose timer is for its own event, and a world with or without m.
 */
static void apply_clock(const char *event, bool lists_entity)
{
    save("clock.rules",
         test_format("state { int starts; text started_by, stray; }\n"
                     "attached { self->starts++; loka_timer_repeat(turn, \"%1$s\", 0.02); }\n"
                     "rule Note when (void Old or void New) {\n"
                     "    *(arrived(%1$s) ? &self->started_by : &self->stray) = \"%1$s\"; }\n",
                     event));
    test_write(test_format("%s/world.yaml", world),
               lists_entity ? "entities: {m: {components: {clock: {}}}}" : "{}");
    TEST_LOKA_OK("apply", world);
}

Test(replacement, an_entity_that_was_set_aside_meanwhile_follows_when_it_comes_back)
{
    test_cluster_up(world_with("{}", NULL), 1);
    world = world_with("{}", NULL);
    apply_clock("Old", true);
    apply_clock("Old", false);
    apply_clock("Old", true);
    cr_assert(eq(i64, get("m", "clock.starts").integer, 1));
    apply_clock("Old", false);
    apply_clock("New", true);
    TEST_WAIT_UNTIL(!strcmp(get("m", "clock.started_by").text, "New"));
    cr_assert(eq(i64, get("m", "clock.starts").integer, 2));
    cr_assert_str_empty(get("m", "clock.stray").text);
}

/* What lies in Redis: damaged, newer than the program, older than the code, or growing. */
#include "rig/cluster.h"
#include "service/service.h"

TestSuite(storage, .fini = cluster_end);

static void assert_both_refuse(const char *reason)
{
    service_t *services[] = { &cluster.naming[1], &cluster.nodes[1] };
    for (size_t i = 0; i < LOKA_COUNT(services); i++) {
        service_launch(services[i]);
        test_result_t end = service_reap(services[i], 0);
        cr_assert(eq(int, end.status, LOKA_EXIT_REFUSED));
        TEST_CONTAINS(end.err, reason);
    }
}

static const char *fingerprint_of_data(void)
{
    return test_output(TEST_WORDS("sh", "-c", "cat \"$0\"/appendonlydir/* | cksum",
                                  strchr(REDIS("CONFIG", "GET", "dir"), '/')));
}

Test(storage, a_newer_format_is_refused_untouched)
{
    cluster_start(1, 1);
    create_counters(client(), 10);
    service_reap(&cluster.nodes[0], SIGTERM);
    service_reap(&cluster.naming[0], SIGTERM);
    REDIS("HINCRBY", "loka:meta", "format", "1");
    const char *before = fingerprint_of_data();

    assert_both_refuse("use a newer Loka");
    cr_assert_str_eq(fingerprint_of_data(), before);
}

Test(storage, a_redis_that_could_lose_data_is_refused_with_the_setting_named)
{
    static const struct {
        const char *name, *unsafe, *safe;
    } settings[] = {
        { "appendfsync", "everysec", "always" },
        { "no-appendfsync-on-rewrite", "yes", "no" },
        { "maxmemory-policy", "allkeys-lru", "noeviction" },
        { "appendonly", "no", "yes" },
    };
    cluster_start(1, 0);
    for (size_t i = 0; i < LOKA_COUNT(settings); i++) {
        REDIS("CONFIG", "SET", settings[i].name, settings[i].unsafe);
        assert_both_refuse(test_format("set `%s %s`", settings[i].name, settings[i].safe));
        REDIS("CONFIG", "SET", settings[i].name, settings[i].safe);
    }
}

/* Changes the entity's record by a Lua expression, and returns the hash of the result. */
static const char *damage(const char *name, const char *change)
{
    return REDIS(
        "EVAL",
        test_format("local at = cmsgpack.unpack(redis.call('HGET', 'loka:names', ARGV[1]))\n"
                    "local key = 'loka:server:' .. at[1]\n"
                    "local record = redis.call('HGET', key, at[3])\n"
                    "record = %s\n"
                    "redis.call('HSET', key, at[3], record)\n"
                    "return redis.sha1hex(record)",
                    change),
        "0", name);
}

Test(storage, a_damaged_record_is_named_and_set_aside_and_the_world_opens)
{
    static const struct {
        const char *name, *change;
    } harms[] = {
        { "flipped", "record:sub(1, -2) .. string.char(bit.bxor(record:byte(-1), 1))" },
        { "torn", "record:sub(1, 15)" },
        { "emptied", "''" },
        { "mistaken", "string.char(1) .. record:sub(2)" },
    };
    const char *hashes[LOKA_COUNT(harms)];
    cluster_start(1, 1);
    create_counters(client(), 20);
    for (size_t i = 0; i < LOKA_COUNT(harms); i++)
        create(harms[i].name, "\"components\": {\"counter\": {\"value\": 5}}");
    service_reap(&cluster.nodes[0], SIGTERM);
    for (size_t i = 0; i < LOKA_COUNT(harms); i++)
        hashes[i] = damage(harms[i].name, harms[i].change);

    service_launch(&cluster.nodes[0]);
    cluster_await(1);
    assert_counters_untouched(20);
    const char *script = "local kept = redis.call('HVALS', 'loka:damaged')\n"
                         "for i = 1, #kept do kept[i] = redis.sha1hex(kept[i]) end\n"
                         "return kept";
    const char *kept = REDIS("EVAL", script, "0");
    for (size_t i = 0; i < LOKA_COUNT(harms); i++) {
        TEST_CONTAINS(test_read(cluster.nodes[0].process.err_path),
                      test_format("record of '%s' cannot be read", harms[i].name));
        TEST_CONTAINS(kept, hashes[i]);
        cr_assert(eq(int, try_to(harms[i].name, "add", "[1]"), LOKA_NO_ENTITY));
    }
}

static test_result_t apply_gauge(const char *world, const char *fields, const char *const *names)
{
    const char *attributes = "";
    for (; *names; names++)
        attributes = test_format("%s{ LOKA_FIELD(gauge_t, %s) }, ", attributes, *names);
    test_write(test_format("%s/components/gauge.c", world),
               test_format("#include <loka/component.h>\n"
                           "typedef struct { %s } gauge_t;\n"
                           "const loka_component_t gauge_component = {\n"
                           "    .name = \"gauge\", .size = sizeof(gauge_t),\n"
                           "    .initial = &(gauge_t){ .limit = 99 }, .attributes = { %s } };\n",
                           fields, attributes));
    return TEST_LOKA("apply", world);
}

Test(storage, records_from_before_a_component_gained_lost_and_retyped_attributes_open)
{
    const char *world = world_with("{}", NULL), *newer = "double limit, level; const char *unit;";
    cluster_start(1, 1);
    test_result_t applied = apply_gauge(world, "const char *unit; int32_t level, spare, limit;",
                                        TEST_WORDS("unit", "spare", "level"));
    cr_assert(applied.status == 0, "%s", applied.err);
    create("tank", "\"components\": {\"gauge\": {\"unit\": \"l\", \"spare\": 1, \"level\": 40}}");

    applied = apply_gauge(world, newer, TEST_WORDS("limit", "level", "unit"));
    cr_assert(applied.status == 0, "%s", applied.err);
    applied = apply_gauge(world, "double limit; int32_t level; const char *unit;",
                          TEST_WORDS("limit", "level", "unit"));
    cr_assert(eq(int, applied.status, 1));
    TEST_CONTAINS(applied.err, "gauge.level is stored as float");
    TEST_CONTAINS(applied.err, "add an attribute with another name");

    service_reap(&cluster.nodes[0], SIGKILL);
    service_launch(&cluster.nodes[0]);
    cr_assert_str_eq(get("tank", "gauge.unit").text, "l");
    cr_assert(loka_value_equal(get("tank", "gauge.level"), loka_float(40)));
    cr_assert(loka_value_equal(get("tank", "gauge.limit"), loka_float(99)));
    cr_assert(eq(int, try_to("tank", "loka.get", "[\"gauge.spare\"]"), LOKA_NOT_FOUND));
}

static long megabytes_in(const char *folder)
{
    /* Redis may remove a file while this counts. */
    const char *path = test_format("%s/last/%s", getenv("LOKA_DATA"), folder);
    long megabytes = strtol(test_run(TEST_WORDS("du", "-smD", path), NULL).out, NULL, 10);
    cr_assert(gt(long, megabytes, 0));
    return megabytes;
}

static long megabytes_of_journal(void)
{
    const char *script = "local key = redis.call('KEYS', 'loka:journal:*')[1]\n"
                         "return key and redis.call('MEMORY', 'USAGE', key, 'SAMPLES', 0) or 0";
    return strtol(REDIS("EVAL", script, "0"), NULL, 10) >> 20;
}

Test(storage, the_journal_and_redis_files_stay_bounded_under_steady_writing)
{
    enum { CARGO_BYTES = 1 << 20, WRITES = 200 };
    static char cargo[CARGO_BYTES];
    test_cluster_up(world_with("entities: {mule: {components: {burden: }}}", TEST_WORDS("burden")),
                    1);
    long largest_journal = 0;
    for (int i = 1; i <= WRITES; i++) {
        memset(cargo, i, sizeof cargo);
        loka_value_t arguments = LOKA_LIST_OF(loka_bytes(cargo, sizeof cargo));
        cr_assert(eq(int, loka_client_ask(client(), "mule", "carry", arguments, NULL, NULL), 0));
        long journal = i % 10 ? 0 : megabytes_of_journal();
        largest_journal = journal > largest_journal ? journal : largest_journal;
    }
    /* A journal is folded at 16 MB, and Redis rewrites its log at 64. */
    cr_assert(largest_journal > 0 && largest_journal <= 32, "%ld MB", largest_journal);
    TEST_WAIT_UNTIL(megabytes_in("redis") <= 70);
    TEST_WAIT_UNTIL(megabytes_of_journal() == 0);
}

Test(storage, logs_stay_bounded_under_a_component_that_never_stops_talking)
{
    test_cluster_up(world_with("entities: {mule: {components: {burden: }}}", TEST_WORDS("burden")),
                    1);
    outcomes_t outcomes = { 0 };
    for (int i = 0; i < 40000; i++)
        loka_client_call(client(), "mule", "chatter", LOKA_LIST_OF(loka_int(800)), count_outcome,
                         &outcomes);
    finish_without_error(client(), &outcomes);
    cr_assert(le(long, megabytes_in("logs"), 17));
}

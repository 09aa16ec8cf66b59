/* `loka record`, `mark`, `export` and `replay`. */
#include "world.h"

#define HEADER "{\"format\":\"loka-recording\",\"version\":1,\"time\":10,\"environment\":null}\n"
#define END "{\"time\":99,\"end\":true}\n"

static const char columns[] = "time,sample_time,source,event,marker,x,y,z,qx,qy,qz,qw,value\n";

TestSuite(recording, .fini = test_cluster_down);

static const char *new_path(void)
{
    return test_format("%s/trial.rec", test_folder());
}

static const char *entry(int time_s, const char *source, const char *event, const char *value)
{
    return test_format(
        "{\"time\":%d,\"sample_time\":%d.5,\"environment\":\"hall\",\"source\":\"%s\","
        "\"event\":\"%s\",\"sequence\":0,\"value\":%s}\n",
        time_s, time_s - 1, source, event, value);
}

Test(recording, every_sample_is_kept_exactly_and_in_order_with_events_and_markers)
{
    enum { SAMPLES = 3000 };
    world_start();
    const char *path = new_path();
    test_process_t recorder = START_LOKA("recording", "record", path, "--env", "hall");
    call_all(numbered_lines("[\"cube\",\"move\",[1%d.0000001234,0.1,-1e-9]]", SAMPLES));
    TEST_LOKA_OK("mark", "half way");
    call_all("[\"clicks\",\"add\",3]\n[\"steps\",\"add\",4]\n");
    test_result_t result = test_stop(recorder, SIGINT);
    cr_assert(eq(int, result.status, 0));
    TEST_CONTAINS(result.err, test_format("recorded %d entries, with 0 gaps", SAMPLES + 2));

    const char *csv = TEST_LOKA("export", path, "--csv").out, *row = csv;
    cr_assert(eq(int, strncmp(csv, columns, strlen(columns)), 0));
    cr_assert(eq(sz, count_lines(csv), SAMPLES + 3));
    TEST_CONTAINS(csv, ",loka,loka.mark,half way,,,,,,,,\n");
    TEST_CONTAINS(csv, ",clicks,Changed,,,,,,,,,3\n");
    for (int i = 0; i < SAMPLES; i++) {
        row = strstr(row + 1,
                     test_format(",cube,loka.pose,,1%d.0000001234,0.1,-1e-09,0,0,0,1,\n", i));
        cr_assert(row != NULL, "sample %d is missing", i);
    }
    double before_s = 0;
    for (row = strchr(csv, '\n'); row[1]; row = strchr(row + 1, '\n')) {
        cr_assert(ge(dbl, strtod(row, NULL), before_s));
        before_s = strtod(row, NULL);
    }
}

Test(recording, it_never_overwrites_and_leaves_no_file_when_it_cannot_start)
{
    world_start();
    const char *path = test_write(new_path(), "precious"), *other = new_path();
    FAILS(1, "never overwrites", "record", path);
    assert_same(test_read(path), "precious", __LINE__);
    FAILS(1, "did you mean 'hall'?", "record", other, "--env", "hal");
    cr_assert(access(other, F_OK) != 0);
    FAILS(1, "a marker is text of 1 to", "mark", "");
}

Test(recording, a_node_that_dies_is_a_gap_and_a_recorder_that_dies_leaves_its_entries)
{
    world_start();
    const char *path = new_path();
    test_process_t recorder = START_LOKA("recording", "record", path);
    kill(pid_of(loka_value_at(members("nodes"), 0)), SIGKILL);
    TEST_WAIT_UNTIL(strstr(test_read(path), "has died"));
    TEST_WAIT_UNTIL((TEST_LOKA("call", "clicks", "add", "1"), strstr(test_read(path), "clicks")));
    test_stop(recorder, SIGKILL);

    const char *csv = TEST_LOKA_OK("export", path, "--csv");
    TEST_CONTAINS(csv, ",loka,loka.gap,,,,,,,,,\"\"\"node-");
    TEST_CONTAINS(csv, ",clicks,Changed,");
    TEST_CONTAINS(csv, "the recording was cut short");
}

Test(recording, a_file_that_is_cut_at_any_byte_gives_its_whole_lines)
{
    const char *whole = test_format(HEADER "%s" END, entry(11, "é", "E", "1")), *path = new_path();
    for (size_t size = 0; size <= strlen(whole); size++) {
        const char *part = test_format("%.*s", (int)size, whole);
        test_result_t result = TEST_LOKA("export", test_write(path, part), "--csv");
        cr_assert(result.status == 0, "at %zu: %s", size, result.err);
        cr_assert(eq(int, strncmp(result.out, columns, strlen(columns)), 0));
        cr_assert(eq(sz, count_parts(result.out, ",é,E,"), count_lines(part) >= 2));
        cr_assert(eq(sz, count_parts(result.err, "cut short"), size < strlen(whole)));
    }
}

Test(recording, other_files_are_refused_and_a_damaged_line_is_a_gap)
{
    const char *path = new_path();
    FAILS(1, "cannot read", "export", path, "--csv");
    FAILS(1, "is not a recording", "export", test_write(path, "time,x\n"), "--csv");
    FAILS(1, "of version 2", "export",
          test_write(path, "{\"format\":\"loka-recording\",\"version\":2}\n"), "--csv");
    FAILS(2, "--csv", "export", path);
    FAILS(2, "--speed must be", "replay", path, "--speed", "0");
    test_write(path, test_format(HEADER "{\"ti\n%s" END, entry(11, "a", "E", "1")));
    const char *csv = TEST_LOKA_OK("export", path, "--csv");
    TEST_CONTAINS(csv, "is damaged");
    TEST_CONTAINS(csv, "\n11.000000,10.500000,a,E,,,,,,,,,1");
}

Test(recording, text_stays_text_in_a_spreadsheet)
{
    static const char *const cases[][4] = {
        { "loka", "loka.mark", "\"=1+1\"", "loka,loka.mark,'=1+1,,,,,,,," },
        { "loka", "loka.mark", "\"007\"", "loka,loka.mark,'007,,,,,,,," },
        { "loka", "loka.mark", "\"a,\\\"b\\\"\\nc\"", "loka,loka.mark,\"a,\"\"b\"\"\nc\",,,,,,,," },
        { "@me", "-x", "\"=A1\"", "'@me,'-x,,,,,,,,,\"\"\"=A1\"\"\"" },
        { "a", "E", "-2.5", "a,E,,,,,,,,,-2.5" },
        { "a", "Pose", "{\"position\":[-1,2,3],\"rotation\":[0,0,0,1]}",
          "a,Pose,,-1,2,3,0,0,0,1," },
    };
    for (size_t i = 0; i < LOKA_COUNT(cases); i++) {
        const char *text =
            test_format(HEADER "%s" END, entry(11, cases[i][0], cases[i][1], cases[i][2]));
        PRINTS(test_format("%s11.000000,10.500000,%s", columns, cases[i][3]), "export",
               test_write(new_path(), text), "--csv");
    }
}

static const char *short_recording(void)
{
    const char *pose = "{\"position\":[0.123456789,2,3],\"rotation\":[0,0,0,1]}";
    return test_write(new_path(),
                      test_format(HEADER "%s%s%s%s" END, entry(11, "cube", "loka.pose", pose),
                                  entry(12, "guest", "loka.pose", pose),
                                  entry(13, "loka", "loka.mark", "\"now\""),
                                  entry(61, "clicks", "Changed", "42")));
}

Test(recording, a_replay_moves_and_produces_again_and_takes_its_time)
{
    world_start();
    test_process_t watcher = START_LOKA("watching", "watch", "--poses");
    double started_s = test_now_s();
    TEST_LOKA_OK("replay", short_recording(), "--speed", "100");
    cr_assert(ge(dbl, test_now_s() - started_s, 0.5));
    const char *out = test_stop(watcher, SIGTERM).out;
    TEST_CONTAINS(out, "\"hall\",\"source\":\"clicks\",\"event\":\"Changed\",\"value\":42,");
    TEST_CONTAINS(out, "\"hall\",\"source\":\"guest\",\"event\":\"loka.pose\"");
    TEST_CONTAINS(out, "\"loka.mark\",\"value\":\"now\"");
    PRINTS("[0.123456789,2,3]", "get", "cube", "transform.position");
    PRINTS("clicks\ncube", "ls", "hall");
}

Test(recording, a_replay_into_another_environment_leaves_the_first_alone)
{
    world_start();
    test_process_t watcher = START_LOKA("watching", "watch", "yard/");
    TEST_LOKA_OK("replay", short_recording(), "--env", "yard", "--speed", "inf", "--keep");
    TEST_CONTAINS(test_stop(watcher, SIGTERM).out,
                  "\"source\":\"clicks@yard\",\"event\":\"Changed\",\"value\":42,");
    PRINTS("clicks@yard\ncube@yard\nguest\nsteps", "ls", "yard");
    PRINTS("[0.123456789,2,3]", "get", "cube@yard", "transform.position");
    PRINTS("[0,0,0]", "get", "cube", "transform.position");
}

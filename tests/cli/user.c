#include "user.h"

#include "base/buffer.h"

const char small_world[] =
    "environments: {hall: {}}\n"
    "entities:\n"
    "  clicks: {in: hall, components: {counter: {}}}\n"
    "  cube: {in: hall, components: {transform: {position: [0, 1, 0]}, shape: {color: tomato}}}\n";

void assert_same(const char *text, const char *expected, int line)
{
    cr_assert(strcmp(text, expected) == 0, "line %d: got '%.500s', not '%.500s'", line, text,
              expected);
}

void assert_failure(test_result_t result, int status, const char *part, const char *file, int line)
{
    cr_assert(result.status == status && !*result.out, "line %d: status %d, and '%s%s'", line,
              result.status, result.out, result.err);
    test_assert_contains(result.err, part, file, line);
}

const char *world_with(const char *yaml)
{
    const char *world = test_folder();
    rewrite(world, yaml);
    return world;
}

void rewrite(const char *world, const char *yaml)
{
    test_write(test_format("%s/world.yaml", world), yaml);
}

const char *start_world(const char *yaml, int nodes)
{
    const char *world = world_with(yaml);
    test_cluster_up(world, nodes);
    return world;
}

void start_empty(int nodes)
{
    start_world("{}", nodes);
}

loka_value_t members(const char *list)
{
    return loka_value_get(test_cluster_status(), list);
}

int pid_of(loka_value_t member)
{
    int pid = (int)loka_value_int(loka_value_get(member, "pid"), 0);
    cr_assert(pid > 1);
    return pid;
}

int redis_pid(void)
{
    return pid_of(loka_value_get(test_cluster_status(), "redis"));
}

const char *id_of(loka_value_t member)
{
    return loka_value_text(loka_value_get(member, "id"), "");
}

const char *numbered_lines(const char *format, int count)
{
    loka_buffer_t lines = { 0 };
    for (int i = 0; i < count; i++) {
        loka_buffer_print(&lines, format, i);
        loka_buffer_print(&lines, "\n");
    }
    const char *text = test_format("%.*s", (int)lines.size, (const char *)lines.data);
    loka_buffer_free(&lines);
    return text;
}

size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

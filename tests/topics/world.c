#include "world.h"

const char world_yaml[] = "environments: {hall: {}, yard: {}}\n"
                          "entities:\n"
                          "  clicks: {in: hall, components: {counter: {}}}\n"
                          "  cube: {in: hall, components: {transform: {}}}\n"
                          "  steps: {in: yard, components: {counter: {}}}\n"
                          "  loner: {components: {counter: {}}}\n";

void world_start(void)
{
    start_world(world_yaml, 2);
}

test_process_t start_until(const char *ready, const char *const *words)
{
    test_process_t process = test_start(words, NULL);
    TEST_WAIT_UNTIL(strstr(test_read(process.err_path), ready));
    return process;
}

void call_all(const char *lines)
{
    test_result_t result = test_run(TEST_WORDS(test_program("loka"), "call", "-"), lines);
    cr_assert(result.status == 0, "%.500s%s", result.out, result.err);
}

size_t count_parts(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

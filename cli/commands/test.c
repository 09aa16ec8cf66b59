/* `loka test`: a world's own tests, with no cluster. */
#include "commands/commands.h"
#include "kit/script.h"
#include "world/compiler.h"
#include "world/files.h"

enum { SCRIPT_MAX = 16 << 20 };

static bool passes(run_t *run, const loka_world_t *world, const char *path)
{
    loka_slice_t script;
    loka_fault_t fault = { 1 };
    if (loka_file_read(&run->arena, path, SCRIPT_MAX, &script, &fault.error) != LOKA_OK ||
        loka_script_run(world, script, &fault) != LOKA_OK) {
        fprintf(stderr, "%s:%zu: %s\n", path, fault.line, fault.error.message);
        return false;
    }
    printf("ok: %s\n", path);
    fflush(stdout);
    return true;
}

loka_status_t act_test(run_t *run)
{
    loka_world_t *world = read_world(run, run_word(run, 0), loka_void());
    if (!world)
        return LOKA_FAILED;
    const char *folder =
        loka_arena_format(&run->arena, "%s/tests", loka_folder_of(&run->arena, world->file));
    if (run->words.count == 1)
        for (const char **name = loka_folder_list(&run->arena, folder); *name; name++)
            if (loka_has_ending(*name, ".yaml") || loka_has_ending(*name, ".yml"))
                LOKA_PUSH(run->words, loka_arena_format(&run->arena, "%s/%s", folder, *name));
    size_t failed = 0, count = run->words.count - 1;
    for (size_t i = 1; i <= count; i++)
        failed += !passes(run, world, run_word(run, i));
    loka_world_destroy(&world);
    if (!count)
        return run_fail(run, "there is no test; write one as %s/NAME.yaml", folder);
    return failed ? run_fail(run, "%zu of %zu %s failed", failed, count,
                             plural(count, "test", "tests"))
                  : LOKA_OK;
}

/* The commands that read or write a world's files. */
#include "commands/commands.h"
#include "local/data.h"
#include "stock.h"
#include "world/apply.h"
#include "world/files.h"

#include <sys/stat.h>
#include <unistd.h>

extern const char loka_starter_world[], loka_starter_lamp[];

static const double watch_every_s = 0.1, retry_after_s = 1;

static loka_status_t write_new(run_t *run, const char *name, const char *text)
{
    const char *path = loka_arena_format(&run->arena, "%s/%s", run_word(run, 0), name);
    char *above = loka_arena_format(&run->arena, "%s", path);
    for (char *slash = above; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(above, 0777);
    }
    FILE *file = fopen(path, "wxe");
    if (!file)
        return loka_file_fail(&run->error, "write", path);
    fputs(text, file);
    return fclose(file) == 0 ? LOKA_OK : loka_file_fail(&run->error, "write", path);
}

loka_status_t act_new(run_t *run)
{
    const char *folder = run_word(run, 0);
    if (!*folder)
        return run_misused(run, "the folder needs a name");
    if (*loka_folder_list(&run->arena, folder))
        return run_fail(run, "%s is not empty; name a new folder", folder);
    LOKA_TRY(write_new(run, "world.yaml", loka_starter_world));
    LOKA_TRY(write_new(run, "components/lamp.c", loka_starter_lamp));
    fprintf(stderr, "Wrote a world in %s. Start it with: loka up %s\n", folder, folder);
    return LOKA_OK;
}

static void print_lines(loka_buffer_t *lines)
{
    if (lines->size)
        fwrite(lines->data, 1, lines->size, stderr);
    loka_buffer_free(lines);
}

loka_world_t *read_world(run_t *run, const char *path, loka_value_t compiled)
{
    /* Checking a world should not leave a data folder behind. */
    const char *cache =
        loka_is_folder(data_path(&run->arena, "")) ? data_path(&run->arena, "cache") : NULL;
    loka_buffer_t faults = { 0 };
    loka_world_t *world =
        loka_world_read(&(loka_world_options_t){ path, loka_stock, cache, compiled }, &faults);
    print_lines(&faults);
    if (!world)
        run_fail_quietly(run);
    return world;
}

static void print_world(run_t *run, const loka_world_t *world)
{
    loka_value_t *entities = LOKA_ARENA_NEW(&run->arena, loka_value_t, world->entities.count);
    for (size_t i = 0; i < world->entities.count; i++)
        entities[i] = world->entities.items[i]->description;
    print_json(LOKA_MAP_OF({ "entry", loka_text(world->entry) },
                           { "kinds", loka_map(world->kinds.items, world->kinds.count) },
                           { "entities", loka_list(entities, world->entities.count) }));
}

loka_status_t act_check(run_t *run)
{
    loka_world_t *world = read_world(run, run_word(run, 0), loka_void());
    if (!world)
        return LOKA_FAILED;
    size_t environments = 0;
    LOKA_EACH (entity, world->entities)
        environments += (*entity)->rank == 0;
    size_t entities = world->entities.count - environments;
    if (run_option(run, "json"))
        print_world(run, world);
    else
        printf("ok: %zu %s, %zu %s, %zu %s, %zu %s of its own\n", environments,
               plural(environments, "environment", "environments"), entities,
               plural(entities, "entity", "entities"), world->kinds.count,
               plural(world->kinds.count, "kind", "kinds"), world->codes.count,
               plural(world->codes.count, "component", "components"));
    loka_world_destroy(&world);
    return LOKA_OK;
}

static void print_tally(const char *title, loka_tally_t *tally, loka_status_t status)
{
    const struct {
        size_t count;
        const char *what;
    } parts[] = {
        { tally->components, plural(tally->components, "component loaded", "components loaded") },
        { tally->created, "created" },
        { tally->changed, "changed" },
        { tally->revived, "brought back" },
        { tally->set_aside, "set aside" },
        { tally->destroyed, "destroyed" },
        { tally->connected, "connected" },
        { tally->disconnected, "disconnected" },
    };
    print_lines(&tally->notes);
    loka_buffer_t line = { 0 };
    for (size_t i = 0; i < LOKA_COUNT(parts); i++)
        if (parts[i].count)
            loka_buffer_print(&line, "%s%zu %s", line.size ? ", " : "", parts[i].count,
                              parts[i].what);
    if (line.size || status == LOKA_OK)
        fprintf(stderr, "%s: %s\n", title,
                line.size ? (const char *)line.data : "no entity changed");
    loka_buffer_free(&line);
}

/* A file such as a save, with no components beside it, uses those that the cluster has. */
static loka_world_t *read_world_to_apply(run_t *run)
{
    const char *path = run_word(run, 0), *folder = loka_folder_of(&run->arena, path);
    loka_value_t compiled = loka_void();
    if (!loka_is_folder(path) && strcmp(basename(path), "world.yaml") != 0 &&
        access(path, F_OK) == 0 &&
        !loka_is_folder(loka_arena_format(&run->arena, "%s/components", folder)) &&
        (run_connect(run) || loka_remote_read(&run->remote, "component", &compiled)))
        return NULL;
    return read_world(run, path, compiled);
}

static loka_status_t apply_once(run_t *run)
{
    /* Taken before the files are read, so that an older version is never applied over a newer. */
    int lock = run_is_local(run) ? data_take_turn(&run->arena) : -1;
    loka_world_t *world = read_world_to_apply(run);
    loka_status_t status = world ? run_connect(run) : LOKA_FAILED;
    if (status == LOKA_OK) {
        loka_tally_t tally = { 0 };
        status = loka_world_apply(world, &run->remote, &tally);
        print_tally("Applied", &tally, status);
    }
    loka_world_destroy(&world);
    if (lock >= 0)
        close(lock);
    return status;
}

/* Each round has its own memory and its own client, as the cluster may have restarted. Faults in
 * the files wait for an edit, but a cluster that does not answer is tried until it does. */
static loka_status_t apply_patiently(const run_t *run)
{
    for (;; pause_for(retry_after_s)) {
        run_t round = { run->command, run->words, run->options, .timeout_s = run->timeout_s };
        loka_status_t status = apply_once(&round);
        bool is_silent = status == LOKA_UNAVAILABLE || status == LOKA_UNKNOWN ||
                         status == LOKA_BUSY || (!round.remote.client && *round.error.message);
        if (status != LOKA_OK && *round.error.message)
            fprintf(stderr, "loka: %s%s\n", round.error.message, is_silent ? "; trying again" : "");
        if (round.remote.client)
            loka_client_destroy(&round.remote.client);
        loka_arena_free(&round.arena);
        if (!is_silent)
            return status;
    }
}

/* Waits until the files differ from `*stamp`, and have then stayed the same for a moment. */
static void await_edit(const char *file, uint64_t *stamp)
{
    for (uint64_t seen = *stamp, before;;) {
        pause_for(watch_every_s);
        before = seen;
        seen = loka_world_stamp(file);
        if (seen != *stamp && seen == before) {
            *stamp = seen;
            return;
        }
    }
}

loka_status_t act_apply(run_t *run)
{
    if (!run_option(run, "watch"))
        return run_option(run, "retry") ? apply_patiently(run) : apply_once(run);
    const char *file;
    LOKA_TRY(loka_world_locate(&run->arena, run_word(run, 0), &file, &run->error));
    LOKA_TRY(run_connect(run));
    for (uint64_t stamp = loka_world_stamp(file);; await_edit(file, &stamp))
        apply_patiently(run);
}

loka_status_t act_reset(run_t *run)
{
    LOKA_TRY(run_connect(run));
    loka_world_t *world = NULL;
    if (run_option(run, "to")) {
        loka_value_t compiled;
        LOKA_TRY(loka_remote_read(&run->remote, "component", &compiled));
        world = read_world(run, run_option(run, "to"), compiled);
        if (!world)
            return LOKA_FAILED;
    }
    int lock = run_is_local(run) ? data_take_turn(&run->arena) : -1;
    loka_tally_t tally = { 0 };
    loka_status_t status = loka_world_reset(world, run_word(run, 0), &run->remote, &tally);
    print_tally("Reset", &tally, status);
    loka_world_destroy(&world);
    if (lock >= 0)
        close(lock);
    return status;
}

/* A world's folder: finding its files, loading its components, and reading its world file. */
#include "base/status.h"
#include "lua/script.h"
#include "value/pack.h"
#include "world/compiler.h"
#include "world/files.h"
#include "world/reader.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

typedef LOKA_ARRAY(const char *) paths_t;

loka_status_t loka_world_locate(loka_arena_t *arena, const char *path, const char **file,
                                loka_error_t *error)
{
    const char *name = !loka_is_folder(path)        ? ""
                       : loka_has_ending(path, "/") ? "world.yaml"
                                                    : "/world.yaml";
    *file = loka_arena_format(arena, "%s%s", path, name);
    if (access(*file, F_OK) == 0)
        return LOKA_OK;
    loka_status_t status = loka_file_fail(error, "read", *file);
    return loka_error_set(error, status, "%s; `loka new DIR` writes a world to start from",
                          error->message);
}

static const char *components_folder(loka_arena_t *arena, const char *file)
{
    return loka_arena_format(arena, "%.*scomponents", (int)(basename(file) - file), file);
}

/* Adds the files in `folder` that end with `ending`. */
static void gather(loka_arena_t *arena, const char *folder, const char *ending, paths_t *paths)
{
    for (const char **name = loka_folder_list(arena, folder); *name; name++)
        if (loka_has_ending(*name, ending))
            LOKA_PUSH(*paths, loka_arena_format(arena, "%s/%s", folder, *name));
}

uint64_t loka_world_stamp(const char *file)
{
    loka_arena_t arena = { 0 };
    paths_t paths = { 0 };
    LOKA_PUSH(paths, file);
    gather(&arena, components_folder(&arena, file), "", &paths);
    for (size_t i = 1, count = paths.count; i < count; i++)
        gather(&arena, paths.items[i], "", &paths);

    uint64_t stamp = 0;
    LOKA_EACH (path, paths) {
        struct stat facts;
        if (stat(*path, &facts) != 0)
            continue;
        uint64_t parts[] = { stamp,
                             loka_hash(loka_slice_of(*path)),
                             facts.st_ino,
                             (uint64_t)facts.st_size,
                             (uint64_t)facts.st_ctim.tv_sec,
                             (uint64_t)facts.st_ctim.tv_nsec };
        stamp = loka_hash((loka_slice_t){ parts, sizeof parts });
    }
    free((void *)paths.items);
    loka_arena_free(&arena);
    return stamp;
}

/* ---- Components ---- */

static loka_status_t load(loka_world_t *world, const char *name, loka_world_code_t code,
                          loka_error_t *error)
{
    LOKA_EACH (other, world->codes)
        if (!strcmp(loka_module_component(other->module)->name, name))
            return loka_error_set(error, LOKA_NAME_IN_USE, "the component '%s' is also in %s", name,
                                  other->path);
    LOKA_TRY(loka_module_load(name, code.code, &code.module, error));
    LOKA_PUSH(world->codes, code);
    return loka_library_add(world->library, loka_module_component(code.module), error);
}

static loka_status_t check_component_name(const char *name, loka_error_t *error)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    if (!name[strspn(name, allowed)])
        return LOKA_OK;
    return loka_error_set(
        error, LOKA_BAD_ARGUMENT,
        "a component takes its file's name, which may have only letters, digits, _ and -");
}

/* A Lua file is its own code. */
static loka_status_t add_script(loka_world_t *world, const char *path, loka_buffer_t *faults,
                                loka_error_t *error)
{
    char *name = loka_arena_format(&world->arena, "%s", basename(path));
    *strrchr(name, '.') = 0;
    LOKA_TRY(check_component_name(name, error));
    loka_world_code_t code = { .path = path };
    LOKA_TRY(loka_file_read(&world->arena, path, LOKA_SCRIPT_MAX, &code.code, error));
    code.hash = loka_arena_format(&world->arena, "%016" PRIx64, loka_hash(code.code));
    loka_status_t status = load(world, name, code, error);
    /* The script's own message has the line, but not the folder. */
    const char *place = loka_arena_format(&world->arena, "%s:", basename(path));
    if (status != LOKA_OK && !strncmp(error->message, place, strlen(place)))
        loka_buffer_print(faults, "%s:%s\n", path, error->message + strlen(place));
    return status;
}

/* Anything in components/ that is no component is left alone. */
static loka_status_t add_component(loka_world_t *world, const char *path, const char *cache,
                                   loka_buffer_t *faults, loka_error_t *error)
{
    loka_arena_t *arena = &world->arena;
    if (loka_has_ending(path, ".lua"))
        return add_script(world, path, faults, error);
    char *name = loka_arena_format(arena, "%s", basename(path));
    paths_t paths = { 0 };
    if (loka_is_folder(path)) {
        gather(arena, path, ".c", &paths);
    } else if (loka_has_ending(path, ".c") || loka_has_ending(path, ".rules")) {
        LOKA_PUSH(paths, path);
        *strrchr(name, '.') = 0;
    }
    if (!paths.count)
        return LOKA_OK;
    gather(arena, path, ".h", &paths);
    gather(arena, loka_folder_of(arena, path), ".h", &paths);

    loka_world_code_t code = { .path = path };
    loka_status_t status = check_component_name(name, error);
    if (status == LOKA_OK)
        status = loka_compile(arena, &(loka_sources_t){ paths.items, paths.count, cache },
                              &code.hash, &code.code, faults, error);
    free((void *)paths.items);
    return status == LOKA_OK ? load(world, name, code, error) : status;
}

static bool add_components(loka_world_t *world, const char *cache, loka_buffer_t *faults)
{
    bool are_sound = true;
    const char *folder = components_folder(&world->arena, world->file);
    for (const char **name = loka_folder_list(&world->arena, folder); *name; name++) {
        const char *path = loka_arena_format(&world->arena, "%s/%s", folder, *name);
        loka_error_t error;
        size_t said = faults->size;
        if (add_component(world, path, cache, faults, &error) != LOKA_OK) {
            if (faults->size == said) /* A compiler's own words have the right line. */
                loka_buffer_print(faults, "%s:1: %s\n", path, error.message);
            are_sound = false;
        }
    }
    return are_sound;
}

static bool add_compiled(loka_world_t *world, loka_value_t shelf, loka_buffer_t *faults)
{
    for (size_t i = 0; i < shelf.count; i++) {
        const loka_entry_t *entry = &shelf.entries[i];
        loka_world_code_t code = { .path = "the cluster",
                                   .hash =
                                       loka_value_text(loka_value_get(entry->value, "hash"), ""),
                                   .code = loka_value_slice(loka_value_get(entry->value, "code")) };
        loka_error_t error;
        if (load(world, entry->key, code, &error) != LOKA_OK) {
            loka_buffer_print(faults, "%s\n", error.message);
            return false;
        }
    }
    return true;
}

/* ---- The whole ---- */

static bool read_text(loka_world_t *world, loka_slice_t text, loka_buffer_t *faults)
{
    loka_reader_t reader = { world, faults };
    const loka_yaml_t *root;
    loka_status_t status = loka_yaml_parse(&world->arena, text, &root, &reader.fault);
    /* An editor empties a file before it writes it, and that must not set the world aside. */
    if (status == LOKA_OK && !root)
        status = loka_fault_set(&reader.fault, 1,
                                "the file is empty; a world with nothing in it is written {}");
    loka_reader_note(&reader, status);
    bool is_sound = status == LOKA_OK && loka_read_sections(&reader, root);
    loka_names_free(&reader.kinds);
    loka_names_free(&reader.environments);
    loka_buffer_free(&reader.packed);
    return is_sound;
}

static bool read_files(loka_world_t *world, const loka_world_options_t *options,
                       loka_buffer_t *faults)
{
    loka_error_t error;
    loka_slice_t text;
    if (loka_world_locate(&world->arena, options->path, &world->file, &error) != LOKA_OK ||
        loka_file_read(&world->arena, world->file, LOKA_WORLD_FILE_MAX, &text, &error) != LOKA_OK) {
        loka_buffer_print(faults, "%s\n", error.message);
        return false;
    }
    bool has_components = options->compiled.type == LOKA_MAP
                              ? add_compiled(world, options->compiled, faults)
                              : add_components(world, options->cache, faults);
    return has_components && read_text(world, text, faults);
}

loka_world_t *loka_world_read(const loka_world_options_t *options, loka_buffer_t *faults)
{
    loka_world_t *world = LOKA_NEW(loka_world_t);
    world->stock = options->stock;
    world->library = loka_library_new(options->stock);
    if (!read_files(world, options, faults))
        loka_world_destroy(&world);
    return world;
}

loka_world_t *loka_world_read_component(const char *path, loka_buffer_t *faults)
{
    loka_world_t *world = LOKA_NEW(loka_world_t);
    world->library = loka_library_new(NULL);
    loka_error_t error;
    loka_status_t status =
        add_component(world, loka_arena_format(&world->arena, "%s", path), NULL, faults, &error);
    if (status != LOKA_OK || !world->codes.count) {
        loka_buffer_print(faults, "%s: %s\n", path, status ? error.message : "it is no component");
        loka_world_destroy(&world);
    }
    return world;
}

void loka_world_destroy(loka_world_t **world)
{
    loka_world_t *old = *world;
    if (!old)
        return;
    loka_library_destroy(&old->library);
    LOKA_EACH (code, old->codes)
        loka_module_unload(&code->module);
    free(old->codes.items);
    free(old->kinds.items);
    free(old->connections.items);
    free(old->processes.items);
    free((void *)old->entities.items);
    loka_names_free(&old->by_name);
    loka_arena_free(&old->arena);
    free(old);
    *world = NULL;
}

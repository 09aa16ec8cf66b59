#include "world/compiler.h"

#include "base/memory.h"
#include "base/status.h"
#include "rules/rules.h"
#include "world/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SOURCE_MAX = 16 << 20, CODE_MAX = 3 << 20, HASH_SIZE = 16, COMPLAINTS_MAX = 8000 };

/* The public headers travel inside the program, so that it works wherever it is installed. */
extern const char loka_component_h[], loka_geometry_h[], loka_status_h[], loka_value_h[];
extern const char loka_rules_h[];

static const struct {
    const char *name, *text;
} headers[] = {
    { "component.h", loka_component_h }, { "geometry.h", loka_geometry_h },
    { "rules.h", loka_rules_h },         { "status.h", loka_status_h },
    { "value.h", loka_value_h },
};

/* A list in a description that is too long is only a warning, with no name of its own in GCC, and
 * would silently lose methods. So warnings are errors, but for those that harm nothing. */
static const char *const flags[] = {
    "-std=gnu11",
    "-O2",
    "-shared",
    "-fPIC",
    "-Werror",
    "-Wimplicit-function-declaration",
    "-Wreturn-type",
    "-Wformat",
    "-Wno-format-truncation",
    "-Wno-format-zero-length",
    "-Wno-unused-result",
    "-Wno-error=deprecated-declarations",
    "-Wl,-Bsymbolic",
};

bool loka_has_ending(const char *text, const char *ending)
{
    size_t size = strlen(text), ending_size = strlen(ending);
    return size >= ending_size && !strcmp(text + size - ending_size, ending);
}

static void absorb(crypto_generichash_state *state, loka_slice_t bytes)
{
    uint64_t size = bytes.size;
    crypto_generichash_update(state, (const uint8_t *)&size, sizeof size);
    crypto_generichash_update(state, bytes.data, bytes.size);
}

/* The C of a .rules file. Its faults go to `complaints`, as the C compiler's do. */
static loka_status_t translate(loka_arena_t *arena, const char *path, loka_slice_t *c,
                               loka_buffer_t *complaints, loka_error_t *error)
{
    loka_slice_t text;
    LOKA_TRY(loka_file_read(arena, path, SOURCE_MAX, &text, error));
    const char *name = basename(path);
    loka_buffer_t out = { 0 };
    loka_rules_fault_t fault;
    if (loka_rules_translate(loka_arena_copy(arena, name, strcspn(name, ".")), text, &out,
                             &fault)) {
        if (complaints)
            loka_buffer_print(complaints, "%s:%zu: %s\n", path, fault.line, fault.error.message);
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "it does not compile");
    }
    *c = (loka_slice_t){ loka_arena_copy(arena, out.data, out.size), out.size };
    loka_buffer_free(&out);
    return LOKA_OK;
}

static loka_status_t hash_sources(loka_arena_t *arena, const loka_sources_t *sources,
                                  const char **out, loka_buffer_t *complaints, loka_error_t *error)
{
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, HASH_SIZE);
    for (size_t i = 0; i < LOKA_COUNT(headers); i++)
        absorb(&state, loka_slice_of(headers[i].text));
    for (size_t i = 0; i < LOKA_COUNT(flags); i++)
        absorb(&state, loka_slice_of(flags[i]));
    for (size_t i = 0; i < sources->count; i++) {
        loka_slice_t text = { "" };
        LOKA_TRY(loka_has_ending(sources->paths[i], ".rules")
                     ? translate(arena, sources->paths[i], &text, complaints, error)
                     : loka_file_read(arena, sources->paths[i], SOURCE_MAX, &text, error));
        absorb(&state, loka_slice_of(basename(sources->paths[i])));
        absorb(&state, text);
    }
    uint8_t hash[HASH_SIZE];
    crypto_generichash_final(&state, hash, sizeof hash);
    *out = sodium_bin2hex(loka_arena_allocate(arena, 2 * sizeof hash + 1), 2 * sizeof hash + 1,
                          hash, sizeof hash);
    return LOKA_OK;
}

static loka_status_t write_headers(loka_arena_t *arena, const char *workshop, loka_error_t *error)
{
    const char *folder = loka_arena_format(arena, "%s/loka", workshop);
    LOKA_TRY(loka_folder_make(folder, error));
    for (size_t i = 0; i < LOKA_COUNT(headers); i++)
        LOKA_TRY(loka_file_write(loka_arena_format(arena, "%s/%s", folder, headers[i].name),
                                 loka_slice_of(headers[i].text), error));
    return LOKA_OK;
}

/* The path goes in only now, so that the hash is the same from wherever the world is named. */
static loka_status_t write_rules(loka_arena_t *arena, const char *path, const char *workshop,
                                 loka_buffer_t *complaints, loka_error_t *error)
{
    loka_slice_t c = { "" };
    LOKA_TRY(translate(arena, path, &c, complaints, error));
    loka_buffer_t file = { 0 };
    loka_buffer_print(&file, "#line 1 \"");
    for (const char *at = path; *at; at++)
        loka_buffer_print(&file, "\\%03o", (unsigned char)*at);
    loka_buffer_print(&file, "\"\n%s", (const char *)c.data);
    loka_status_t status = loka_file_write(loka_arena_format(arena, "%s/rules.c", workshop),
                                           loka_buffer_slice(&file), error);
    loka_buffer_free(&file);
    return status;
}

static const char **command(loka_arena_t *arena, const loka_sources_t *sources,
                            const char *workshop, const char *output)
{
    const char **words =
        LOKA_ARENA_NEW(arena, const char *, LOKA_COUNT(flags) + sources->count + 9);
    size_t count = 0;
    words[count++] = "cc";
    for (size_t i = 0; i < LOKA_COUNT(flags); i++)
        words[count++] = flags[i];
    words[count++] = "-I";
    words[count++] = workshop;
    words[count++] = "-o";
    words[count++] = output;
    for (size_t i = 0; i < sources->count; i++) {
        const char *path = sources->paths[i];
        if (loka_has_ending(path, ".c")) /* cc takes a leading - or @ for an option. */
            words[count++] = strchr("-@", *path) ? loka_arena_format(arena, "./%s", path) : path;
        if (loka_has_ending(path, ".rules")) {
            words[count++] = "-iquote";
            words[count++] = loka_folder_of(arena, path);
            words[count++] = loka_arena_format(arena, "%s/rules.c", workshop);
        }
    }
    words[count++] = "-lm";
    words[count] = NULL;
    return words;
}

static loka_status_t run(const char **words, const char *log, loka_error_t *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t pid;
    int failure = posix_spawnp(&pid, words[0], &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return loka_error_set(error, LOKA_FAILED,
                              "cannot run cc: %s; components in C or rules need a compiler",
                              strerror(failure));
    int ending = -1;
    while (waitpid(pid, &ending, 0) < 0 && errno == EINTR)
        continue;
    return ending == 0 ? LOKA_OK : loka_error_set(error, LOKA_BAD_ARGUMENT, "it does not compile");
}

static loka_status_t build(loka_arena_t *arena, const loka_sources_t *sources, const char *workshop,
                           loka_slice_t *code, loka_buffer_t *complaints, loka_error_t *error)
{
    const char *output = loka_arena_format(arena, "%s/component.so", workshop);
    const char *log = loka_arena_format(arena, "%s/log", workshop);
    LOKA_TRY(write_headers(arena, workshop, error));
    if (loka_has_ending(sources->paths[0], ".rules"))
        LOKA_TRY(write_rules(arena, sources->paths[0], workshop, complaints, error));
    loka_status_t status = run(command(arena, sources, workshop, output), log, error);
    loka_slice_t said;
    if (status != LOKA_OK && loka_file_read(arena, log, SOURCE_MAX, &said, NULL) == LOKA_OK)
        loka_buffer_print(complaints, "%.*s%s", COMPLAINTS_MAX, (const char *)said.data,
                          said.size > COMPLAINTS_MAX ? "...\n" : "");
    LOKA_TRY(status);
    status = loka_file_read(arena, output, CODE_MAX, code, error);
    if (status == LOKA_TOO_LARGE)
        loka_error_set(error, status, "it compiles to more than %d MiB", CODE_MAX >> 20);
    return status;
}

loka_status_t loka_compile(loka_arena_t *arena, const loka_sources_t *sources, const char **hash,
                           loka_slice_t *code, loka_buffer_t *complaints, loka_error_t *error)
{
    LOKA_TRY(hash_sources(arena, sources, hash, complaints, error));
    const char *cached =
        sources->cache ? loka_arena_format(arena, "%s/%s.so", sources->cache, *hash) : NULL;
    if (cached && loka_file_read(arena, cached, CODE_MAX, code, NULL) == LOKA_OK)
        return LOKA_OK;

    const char *temporary = getenv("TMPDIR");
    char *workshop =
        loka_arena_format(arena, "%s/loka-cc-XXXXXX", temporary ? temporary : P_tmpdir);
    if (!mkdtemp(workshop))
        return loka_file_fail(error, "make the folder", workshop);
    loka_status_t status = build(arena, sources, workshop, code, complaints, error);
    loka_folder_remove(workshop);

    /* A file saved while cc ran must not leave its code under the old hash. */
    const char *hash_now;
    if (status == LOKA_OK && cached &&
        hash_sources(arena, sources, &hash_now, NULL, NULL) == LOKA_OK &&
        !strcmp(hash_now, *hash) && loka_folder_make(sources->cache, NULL) == LOKA_OK)
        loka_file_write(cached, *code, NULL);
    return status;
}

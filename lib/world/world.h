/* A world's files, read and checked with no cluster. docs/world-files.md describes them. */
#ifndef LOKA_WORLD_WORLD_H
#define LOKA_WORLD_WORLD_H

#include "base/arena.h"
#include "base/map.h"
#include "base/memory.h"
#include "entity/library.h"
#include "host/loader.h"

enum {
    LOKA_WORLD_FILE_MAX = 256 << 20,
    LOKA_WORLD_DESCRIPTION_MAX = 1 << 20, /* One entity or kind, packed. */
    LOKA_WORLD_ANCESTORS_MAX = 32,        /* Parents above an entity, or kinds above a kind. */
};

typedef struct loka_world_entity {
    const char *name;
    loka_value_t description; /* As in docs/protocol.md, with its kind's components written out. */
    size_t line;
    size_t rank; /* 0 for an environment; otherwise 1 and the number of parents above it. */
} loka_world_entity_t;

/* One of the world's own components, compiled. */
typedef struct {
    loka_module_t *module;
    const char *path; /* Of its source. */
    const char *hash; /* Of all that went into it. */
    loka_slice_t code;
} loka_world_code_t;

typedef struct {
    const char *file;
    const char *entry; /* The environment that visitors arrive in; NULL when there is none. */
    const loka_component_t *const *stock;
    loka_library_t *library;
    LOKA_ARRAY(loka_world_code_t) codes;
    LOKA_ARRAY(loka_entry_t) kinds;             /* Each with its components, `extends` resolved. */
    LOKA_ARRAY(loka_entry_t) processes;         /* Each as on the `process` shelf. */
    LOKA_ARRAY(loka_world_entity_t *) entities; /* By rank, then in the file's order. */
    LOKA_ARRAY(loka_entry_t) connections;       /* As world/connections.h describes. */
    loka_names_t by_name;
    loka_arena_t arena;
} loka_world_t;

typedef struct {
    const char *path; /* The folder, or the file. */
    const loka_component_t *const *stock;
    const char *cache; /* A folder that keeps compiled components; NULL for none. */
    /* A cluster's `component` shelf. When this is a map, its entries are used in place of the
     * folder's components. */
    loka_value_t compiled;
} loka_world_options_t;

/* NULL, with lines of `FILE:LINE: CAUSE` added to `faults`, unless the world is sound. */
loka_world_t *loka_world_read(const loka_world_options_t *options, loka_buffer_t *faults);
/* The same for a world that has nothing but the component at `path`, as its one code. */
loka_world_t *loka_world_read_component(const char *path, loka_buffer_t *faults);
void loka_world_destroy(loka_world_t **world);

/* The world file that `path` stands for. */
loka_status_t loka_world_locate(loka_arena_t *arena, const char *path, const char **file,
                                loka_error_t *error);
/* Changes when any of the world's files does. Reads no content. */
uint64_t loka_world_stamp(const char *file);

#endif

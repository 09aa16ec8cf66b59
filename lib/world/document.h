/* A YAML file as a tree in which every node knows its line. */
#ifndef LOKA_WORLD_DOCUMENT_H
#define LOKA_WORLD_DOCUMENT_H

#include "base/arena.h"
#include "base/buffer.h"

typedef enum { LOKA_YAML_SCALAR, LOKA_YAML_LIST, LOKA_YAML_MAP } loka_yaml_type_t;

typedef struct loka_yaml loka_yaml_t;

typedef struct {
    const loka_yaml_t *key; /* A scalar; NULL in a list. */
    const loka_yaml_t *value;
} loka_yaml_item_t;

/* An alias is the node that it names, and `<<` keys are already merged. */
struct loka_yaml {
    union {
        const char *text;
        const loka_yaml_item_t *items;
    };
    uint32_t count;  /* Of items. */
    uint32_t line;   /* From 1. */
    uint32_t weight; /* Roughly its bytes, were its aliases written out. */
    uint16_t height;
    uint8_t type;
    bool is_plain; /* A scalar with no quotes, which may spell a number. */
};

/* Where reading went wrong, and why. */
typedef struct {
    size_t line;
    loka_error_t error;
} loka_fault_t;

/* Fills `fault`, and returns LOKA_BAD_ARGUMENT. */
LOKA_PRINTF(3)
loka_status_t loka_fault_set(loka_fault_t *fault, size_t line, const char *format, ...);

/* The tree lives in `arena`. `*root` is NULL when the text holds no document. */
loka_status_t loka_yaml_parse(loka_arena_t *arena, loka_slice_t text, const loka_yaml_t **root,
                              loka_fault_t *fault);

/* True for NULL too. */
bool loka_yaml_is_null(const loka_yaml_t *node);
/* NULL when `map` is NULL, is no map, or lacks the key. */
const loka_yaml_t *loka_yaml_get(const loka_yaml_t *map, const char *key);

#endif

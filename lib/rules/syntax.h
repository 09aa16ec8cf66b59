/* A .rules file on its way through the compiler. docs/rules.md describes the language. */
#ifndef LOKA_RULES_SYNTAX_H
#define LOKA_RULES_SYNTAX_H

#include "base/arena.h"
#include "base/memory.h"
#include "rules/rules.h"

#include <loka/component.h>

enum {
    RULES_FILE_MAX = 1 << 20,
    RULES_MAX = 256,
    RULES_TYPES_MAX = 64,
    RULES_MEMBERS_MAX = 64,
    RULES_SHAPE_MAX = 2000,
    RULES_DEPTH_MAX = 8, /* Types inside types. */
    RULES_NAME_MAX = 100,
    RULES_STATE_MAX = LOKA_ATTRIBUTES_MAX - 1,            /* One is for half-met rules. */
    RULES_BOXED_MAX = LOKA_METHODS_MAX - LOKA_EVENTS_MAX, /* Each has a setter. */
};

#define RULES_MEMORY "_inputs"

/* Just enough of C to find where things end. A literal is one token; comments and preprocessor
 * lines are none. */
typedef struct {
    const char *text; /* In the source; the last token is empty. */
    uint32_t size, line, column;
    bool is_word;
    bool is_conditional; /* Between #if and #endif. */
} rules_token_t;

/* Source that goes to the C compiler as it is. Empty when `first` is NULL. */
typedef struct {
    const rules_token_t *first;
    const char *end;
} rules_span_t;

typedef struct rules_type rules_type_t;

/* A member of a type or of the state, or an event. */
typedef struct {
    const char *name;
    const rules_type_t *type;
    size_t line;
    rules_span_t initial;
    bool is_shared, is_live;
} rules_variable_t;

typedef struct {
    rules_variable_t *items;
    size_t count;
} rules_variables_t;

struct rules_type {
    const char *name;
    const char *constant; /* The name of its loka_type_t. */
    const char *shape;    /* How other modules know it. */
    bool is_boxed;        /* No attribute has this C type, so state keeps it as a value. */
    rules_variables_t members;
    size_t depth;
};

typedef struct {
    const char *name;
    size_t line;
    bool is_disjunction;
    rules_variables_t inputs, outputs;
    rules_span_t body;
} rules_rule_t;

/* A definition at the top level. What lies between two is ordinary C. */
typedef struct {
    const rules_token_t *first, *last;
    const rules_type_t *type; /* That it defines, if any. */
    bool is_state;
} rules_definition_t;

typedef struct {
    loka_arena_t arena;
    loka_rules_fault_t *fault;
    const char *source; /* With plain line ends, and a NUL after it. */
    LOKA_ARRAY(rules_token_t) tokens;
    LOKA_ARRAY(rules_definition_t) definitions;
    LOKA_ARRAY(const rules_type_t *) types;
    LOKA_ARRAY(rules_rule_t) rules;
    rules_variables_t state, consumed, produced;
    bool has_state;
    rules_span_t attached;
} rules_file_t;

/* Fills the fault, and returns LOKA_BAD_ARGUMENT. */
LOKA_PRINTF(3) loka_status_t rules_fail(rules_file_t *file, size_t line, const char *format, ...);

/* The three passes, in order. */
loka_status_t rules_scan(rules_file_t *file, loka_slice_t text);
loka_status_t rules_parse(rules_file_t *file);
void rules_generate(const rules_file_t *file, const char *name, loka_buffer_t *out);

static inline bool rules_is_void(const rules_type_t *type)
{
    return !strcmp(type->name, "void");
}

static inline const rules_variable_t *rules_find(rules_variables_t variables, const char *name)
{
    LOKA_EACH (variable, variables)
        if (!strcmp(variable->name, name))
            return variable;
    return NULL;
}

#endif

/* Lua components on the test kit. */
#ifndef LOKA_TESTS_LUA_SCRIPTS_H
#define LOKA_TESTS_LUA_SCRIPTS_H

#include "components/trial.h"

/* A suite's `.fini`; its `.init` is trial_start. */
void scripts_end(void);
/* It must load. */
void define(const char *name, const char *source);
/* Defines `thing`, and creates the entity `it` with it. */
void make(const char *source);
/* Runs `body`, which starts on line 2, as a method of `it`. */
const loka_kit_outcome_t *run(const char *body);
/* It must not load, and the error must start with that. */
void expect_fault(const char *source, const char *start);

#define RUN(body) trial_result(run(body), __FILE__, __LINE__)
#define RUN_FAILS(part, body) EXPECT_ERROR(run(body), LOKA_FAILED, part)

#endif

/* Worlds written for a test. */
#ifndef LOKA_TESTS_WORLDS_H
#define LOKA_TESTS_WORLDS_H

#include "support/support.h"
#include "world/world.h"

/* A new folder with that text as its world.yaml. */
const char *folder_with(const char *yaml);
/* The world must be sound. It lasts as long as the test. `cache` may be NULL. */
const loka_world_t *read_sound(const char *folder, const char *cache);
/* The world must be faulty. */
const char *read_faults(const char *folder);
loka_value_t description_of(const loka_world_t *world, const char *name);

void assert_json(loka_value_t value, const char *expected);

#endif

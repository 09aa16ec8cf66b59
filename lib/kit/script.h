/* Tests written as YAML, which `loka test` runs on the kit. docs/testing.md describes them. */
#ifndef LOKA_KIT_SCRIPT_H
#define LOKA_KIT_SCRIPT_H

#include "world/document.h"
#include "world/world.h"

/* Starts the world afresh, and takes the script's steps until one fails. */
loka_status_t loka_script_run(const loka_world_t *world, loka_slice_t script, loka_fault_t *fault);

#endif

/* Components from the bytes of a shared object or of a Lua file. The program needs
 * loka_hosts_components() in its CMakeLists.txt, so that they find the public API in it. */
#ifndef LOKA_HOST_LOADER_H
#define LOKA_HOST_LOADER_H

#include "base/buffer.h"

#include <loka/component.h>

typedef struct loka_module loka_module_t;

/* Copies `code`. A shared object must export `NAME_component`, with _ for -; anything else is taken
 * for Lua. Every module is apart from the others, so two versions of one component can be loaded at
 * once. */
loka_status_t loka_module_load(const char *name, loka_slice_t code, loka_module_t **out,
                               loka_error_t *error);
/* Lives as long as the module. */
const loka_component_t *loka_module_component(const loka_module_t *module);
/* Once no turn or job runs its code. Clears `*module`; harmless on NULL. */
void loka_module_unload(loka_module_t **module);

#endif

/* Components written in Lua, as docs/lua.md describes them. One thread, but for jobs. */
#ifndef LOKA_LUA_SCRIPT_H
#define LOKA_LUA_SCRIPT_H

#include "base/buffer.h"

#include <loka/component.h>

enum { LOKA_SCRIPT_MAX = 1 << 20 }; /* Bytes of source. */

/* One component's code, and the one Lua state that serves all of its entities. */
typedef struct loka_script loka_script_t;

/* Copies `source` and runs it. An error reads `NAME.lua:LINE: CAUSE`. */
loka_status_t loka_script_load(const char *name, loka_slice_t source, loka_script_t **out,
                               loka_error_t *error);
/* Lives as long as the script. */
const loka_component_t *loka_script_component(const loka_script_t *script);
/* Once no turn or job runs its code. Clears `*script`; harmless on NULL. */
void loka_script_destroy(loka_script_t **script);

#endif

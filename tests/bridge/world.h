/* The cluster that these tests visit: `hall`, where people arrive, its neighbour `yard`, and
 * `vault`. The hall has `cube`, which can be grabbed, and the counter `clicks`; the yard has
 * `ball`, and the vault `gold`. */
#ifndef LOKA_TESTS_BRIDGE_WORLD_H
#define LOKA_TESTS_BRIDGE_WORLD_H

#include "peer.h"
#include "support/support.h"

#include <loka/client.h>

extern int world_port;
extern loka_client_t *world_admin;

/* A suite's `.init` and `.fini`. */
void world_start(void);
void world_stop(void);

/* As an admin; it must succeed. `arguments` is JSON. */
loka_value_t world_ask(const char *target, const char *method, const char *arguments);
/* As naming's `status` lists it; void when none does. */
loka_value_t world_bridge(void);

/* A new token with that record, which is JSON. */
const char *world_token(const char *record);
void world_revoke(const char *token);

/* A peer that has said hello with a new token of that role. */
peer_t *world_join(const char *role);
/* Says hello with an avatar, and returns its name. */
const char *world_arrive(peer_t *peer, const char *token);

#endif

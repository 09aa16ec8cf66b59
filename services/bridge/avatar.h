/* A client's body: a transient entity that the bridge makes, keeps alive, makes again when its node
 * has died, and destroys. */
#ifndef LOKA_BRIDGE_AVATAR_H
#define LOKA_BRIDGE_AVATAR_H

#include "delivery/courier.h"

typedef struct avatar avatar_t;

typedef struct {
    loka_courier_t *courier;
    const char *name, *label, *environment;
    size_t *count; /* Of the avatars that exist, or are still being destroyed. */
} avatar_options_t;

/* Starts to make it, at the environment's spawn point. */
avatar_t *avatar_new(const avatar_options_t *options);
/* Destroys the entity, and then frees itself. */
void avatar_release(avatar_t **avatar);

/* True once the first attempt to make it has ended; `outcome` then says how, perhaps LOKA_OK. */
bool avatar_outcome(const avatar_t *avatar, loka_error_t *outcome);
/* Where to make it again. */
void avatar_remember(avatar_t *avatar, const char *environment, loka_pose_t pose);
/* Several times a second. */
void avatar_run(avatar_t *avatar, double now_s);

#endif

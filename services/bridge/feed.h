/* Sends mirrored environments to the clients that watch them.
 *
 * A watcher is *live*, and gets the one frame that each tick makes for all; or it is *behind*, and
 * gets nothing until its connection has drained, and then the whole environment and the events that
 * it missed. A new watcher starts behind. */
#ifndef LOKA_BRIDGE_FEED_H
#define LOKA_BRIDGE_FEED_H

#include "cluster/follower.h"
#include "connection.h"

typedef struct feeds feeds_t;
typedef struct watch watch_t;

feeds_t *feeds_new(loka_follower_t *follower);
/* After every watch, and before the follower. */
void feeds_destroy(feeds_t **feeds);
/* After the follower has run. Returns when to run again. */
double feeds_run(feeds_t *feeds, loka_time_t now);

/* With no connection, it only keeps the environment mirrored. */
watch_t *watch_new(feeds_t *feeds, const char *environment, connection_t *connection);
void watch_destroy(watch_t **watch);

const char *watch_environment(const watch_t *watch);
/* NULL until the mirror is ready. */
const loka_replica_t *watch_replica(const watch_t *watch);

#endif

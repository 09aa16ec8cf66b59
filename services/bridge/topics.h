/* Events for outside tools, on the `events` endpoint, and for clients that `listen`. */
#ifndef LOKA_BRIDGE_TOPICS_H
#define LOKA_BRIDGE_TOPICS_H

#include "connection.h"
#include "delivery/tap.h"

typedef struct topics topics_t;
typedef struct audience audience_t; /* One client's filters. */

/* Publishes on `network`, and taps the nodes on `tap_network`. */
topics_t *topics_new(const loka_network_t *network, const loka_network_t *tap_network,
                     uint64_t seed);
/* After every audience. */
void topics_destroy(topics_t **topics);

void topics_take_subscription(topics_t *topics, loka_slice_t topic, bool wanted);
void topics_take_frame(topics_t *topics, loka_slice_t frame);
/* Before the clients' connections run. Returns when to run again. */
double topics_run(topics_t *topics, const loka_table_t *table, double now_s);

audience_t *audience_new(topics_t *topics, connection_t *connection);
void audience_destroy(audience_t **audience);

typedef enum { LISTENING_SOON, LISTENING_NOW, LISTENING_STILL, LISTENING_FULL } listening_t;
enum { LISTENS_MAX = 100 };

/* Adds the filter under the client's own number, unless it has that number already. */
listening_t audience_listen(audience_t *audience, int64_t number, const loka_filter_t *filter);
void audience_unlisten(audience_t *audience, int64_t number);

#endif

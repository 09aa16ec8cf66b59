/* Clients that come over ZeroMQ, whose CURVE key stands for their token. */
#ifndef LOKA_BRIDGE_LINKS_H
#define LOKA_BRIDGE_LINKS_H

#include "session.h"

typedef struct links links_t;

links_t *links_new(const loka_network_t *network, sessions_t *sessions, uint64_t seed);
void links_destroy(links_t **links);

void links_set_time(links_t *links, double now_s);
/* `key` is the sender's public key, or NULL on ipc://. */
void links_receive(links_t *links, uint64_t link, const char *key, loka_slice_t batch);
/* Tells every client that its calls with no reply did not run. */
void links_close(links_t *links);
/* Sends what is ready; returns when to run again. */
double links_run(links_t *links);

#endif

/* A host for each of the cluster's services, on one switch with the test itself. */
#ifndef LOKA_TESTS_CHAOS_NETWORK_H
#define LOKA_TESTS_CHAOS_NETWORK_H

#include "rig/cluster.h"

/* Before cluster_start, with the same counts. */
void network_build(int naming, int nodes);

/* The address that the test's own calls come from. */
extern const char network_client[];
extern const char network_everyone[];

/* Packets between the two vanish, so neither side sees its connections close. Replaces the
 * service's last cut. */
void network_cut(const service_t *service, const char *address);
void network_mend(const service_t *service);

#endif

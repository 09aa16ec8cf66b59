/* Which requests a browser may make. Any page on the web can aim one at any address. */
#ifndef LOKA_BRIDGE_ORIGIN_H
#define LOKA_BRIDGE_ORIGIN_H

#include <stdbool.h>

typedef struct {
    bool is_loopback;    /* Of the address that the bridge listens on. */
    const char *origins; /* More that are trusted, between commas. */
} origin_policy_t;

/* False unless each is SCHEME://HOST[:PORT]. */
bool origin_list_is_sound(const char *origins);

/* On loopback, only names that mean this machine: any other has had its DNS pointed here. */
bool origin_allows_host(const origin_policy_t *policy, const char *host);
/* Whether a page from `origin` may open a WebSocket. Programs send none, which is "". */
bool origin_allows_page(const origin_policy_t *policy, const char *origin, const char *host);

#endif

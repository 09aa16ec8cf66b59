#include "origin.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* What follows the scheme; NULL unless that is a web page's. */
static const char *authority_of(const char *origin)
{
    if (strncmp(origin, "http://", strlen("http://")) == 0)
        return origin + strlen("http://");
    if (strncmp(origin, "https://", strlen("https://")) == 0)
        return origin + strlen("https://");
    return NULL;
}

static const char *next_in_list(const char *list)
{
    const char *comma = strchr(list, ',');
    return comma ? comma + 1 : "";
}

static bool is_first_in_list(const char *list, const char *text)
{
    size_t size = strcspn(list, ",");
    return strlen(text) == size && strncasecmp(list, text, size) == 0;
}

bool origin_list_is_sound(const char *origins)
{
    for (const char *list = origins; *list; list = next_in_list(list)) {
        const char *authority = authority_of(list);
        size_t size = authority ? strcspn(authority, ",") : 0;
        if (!size || strcspn(authority, "/ ") < size)
            return false;
    }
    return true;
}

static bool is_this_machine(const char *host)
{
    char name[INET6_ADDRSTRLEN];
    size_t size = host[0] == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
    if (size >= sizeof name)
        return false;
    snprintf(name, size + 1, "%s", host);
    struct in_addr address;
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

bool origin_allows_host(const origin_policy_t *policy, const char *host)
{
    for (const char *list = policy->origins; *list; list = next_in_list(list))
        if (is_first_in_list(authority_of(list), host))
            return true;
    return !policy->is_loopback || is_this_machine(host);
}

bool origin_allows_page(const origin_policy_t *policy, const char *origin, const char *host)
{
    for (const char *list = policy->origins; *list; list = next_in_list(list))
        if (is_first_in_list(list, origin))
            return true;
    const char *authority = authority_of(origin);
    return !origin[0] || (authority && strcasecmp(authority, host) == 0);
}

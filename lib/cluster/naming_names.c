/* The name manager. Its cache needs no invalidation: a caller whose address has bounced says so,
 * and then Redis is asked. */
#include "cluster/naming_state.h"

enum { CACHED_MAX = 1 << 17, NAMES_A_QUERY = 1000 };

typedef struct {
    loka_address_t address;
    char name[];
} cached_t;

void naming_forget_addresses(loka_naming_t *naming)
{
    cached_t *cached;
    LOKA_NAMES_EACH (cached, &naming->addresses)
        free(cached);
    loka_names_free(&naming->addresses);
}

static void give_address(loka_naming_t *naming, loka_origin_t origin, loka_address_t address)
{
    loka_desk_reply_value(naming->desk, origin,
                          LOKA_LIST_OF(loka_int(address.server), loka_int((int64_t)address.entity),
                                       loka_int((int64_t)address.placement)));
}

void naming_find(loka_naming_t *naming, const loka_request_t *request, loka_value_t arguments)
{
    const char *name = loka_value_text(loka_value_at(arguments, 0), "");
    uint64_t stale = (uint64_t)loka_value_int(loka_value_at(arguments, 1), INT64_MAX);
    const cached_t *cached = loka_names_get(&naming->addresses, name);
    if (cached && cached->address.placement > stale) {
        give_address(naming, request->origin, cached->address);
        return;
    }
    /* It may be the table that has changed, and the caller is waiting for that. */
    if (stale)
        naming_poll_soon(naming);
    loka_queue_push(&naming->lookups,
                    loka_message_new(&naming->pool, LOKA_MESSAGE_CALL,
                                     &(loka_request_t){ name, .origin = request->origin }));
}

static void remember(loka_naming_t *naming, const char *name, loka_address_t address)
{
    if (naming->addresses.map.count >= CACHED_MAX)
        naming_forget_addresses(naming);
    size_t size = strlen(name) + 1;
    cached_t *cached = loka_heap_zeroed(sizeof *cached + size);
    cached->address = address;
    free(loka_names_put(&naming->addresses, memcpy(cached->name, name, size), cached));
}

static void on_found(loka_naming_t *naming, query_t *query, loka_value_t reply)
{
    size_t index = 0;
    for (const loka_message_t *call = query->calls.first; call; call = call->next) {
        const char *name = call->request.target;
        loka_value_t found = loka_value_at(reply, index++);
        if (found.type != LOKA_LIST) {
            free(loka_names_remove(&naming->addresses, name));
            loka_desk_reply_error(naming->desk, call->request.origin, LOKA_NO_ENTITY,
                                  "there is no entity '%s'; `loka ls` lists them", name);
            continue;
        }
        loka_address_t address = {
            .server = (uint32_t)loka_value_int(loka_value_at(found, 0), 0),
            .entity = (uint64_t)loka_value_int(loka_value_at(found, 1), 0),
            .placement = (uint64_t)loka_value_int(loka_value_at(found, 2), 0),
        };
        remember(naming, name, address);
        give_address(naming, call->request.origin, address);
    }
}

static void on_fault(loka_naming_t *naming, query_t *query)
{
    for (const loka_message_t *call = query->calls.first; call; call = call->next)
        naming_bounce(naming, &(query_t){ .origin = call->request.origin });
}

void naming_send_lookups(loka_naming_t *naming)
{
    while (naming->lookups.count) {
        loka_value_t names[NAMES_A_QUERY];
        query_t query = { .on_reply = on_found, .on_fault = on_fault };
        while (naming->lookups.count && query.calls.count < NAMES_A_QUERY) {
            loka_message_t *call = loka_queue_pop(&naming->lookups);
            names[query.calls.count] = loka_text(call->request.target);
            loka_queue_push(&query.calls, call);
        }
        naming_query(naming, "find", loka_list(names, query.calls.count), (loka_slice_t){ 0 },
                     query);
    }
}

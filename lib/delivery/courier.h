/* The calling end: finds entities by name, caches their addresses, and delivers each call at most
 * once and in order, however the entity moves. Nodes, bridges and libloka each have one.
 *
 * One thread. The callbacks may send more calls. */
#ifndef LOKA_DELIVERY_COURIER_H
#define LOKA_DELIVERY_COURIER_H

#include "delivery/port.h"
#include "delivery/table.h"
#include "value/message.h"

typedef struct loka_courier loka_courier_t;

typedef struct {
    const loka_network_t *network;
    loka_pool_t *pool;
    uint64_t seed;
    const char *const *naming; /* Endpoints to start from, ending with NULL; or else... */
    const char *bridge;        /* ...the bridge that takes every call. */

    void *context;
    /* Once for each call, which is freed on return. `value` is packed; for an error it is the
     * message. The status is LOKA_MOVED only after loka_courier_recall. */
    void (*on_outcome)(void *context, const loka_message_t *call, loka_status_t status,
                       loka_slice_t value);

    /* The rest is optional. */
    /* Once for each call, before its outcome: it has run, or it is out of our hands. */
    void (*on_accounted)(void *context, const loka_message_t *call);
    void (*on_table)(void *context, const loka_table_t *table);
    /* Something in the catalogue has changed, and it is now at this version. */
    void (*on_catalogue)(void *context, uint64_t version);
    void (*on_frame)(void *context, loka_slice_t frame); /* Pushed by the bridge. */

    /* For a node, whose calls to itself skip the network and the wait for commits. */
    bool (*find_local)(void *context, const char *name, loka_address_t *out);
    void (*deliver_local)(void *context, const loka_message_t *call);
    /* Optional: a hint that calls to and from these entities come next. */
    void (*expect_local)(void *context, const uint64_t *entities, size_t count);
} loka_courier_options_t;

loka_courier_t *loka_courier_new(const loka_courier_options_t *options);
/* Ends every call in flight first. */
void loka_courier_destroy(loka_courier_t **courier);

void loka_courier_set_time(loka_courier_t *courier, double now_s);
void loka_courier_receive(loka_courier_t *courier, uint64_t link, loka_slice_t batch);
/* Sends what is ready and ends what is overdue; returns when to run again. */
double loka_courier_run(loka_courier_t *courier);
/* A call has been made since it last ran. */
bool loka_courier_has_more(const loka_courier_t *courier);

/* Takes a LOKA_MESSAGE_CALL. No callback runs before this returns. */
void loka_courier_send(loka_courier_t *courier, loka_message_t *call);
size_t loka_courier_in_flight(const loka_courier_t *courier);
/* Of the methods and arguments of all its calls to entities in other processes. */
uint64_t loka_courier_sent_bytes(const loka_courier_t *courier);

/* For Loka's own occasional calls, as an admin. These bypass `on_outcome` and are not counted as in
 * flight. `on_result` may be NULL; it gets an error when the courier is destroyed first. */
typedef void loka_on_result_t(void *context, loka_value_t result, const loka_error_t *error);
void loka_courier_ask(loka_courier_t *courier, const char *target, const char *method,
                      loka_value_t arguments, double timeout_s, loka_on_result_t *on_result,
                      void *context);

/* NULL until the first arrives. It is replaced only inside the functions here. */
const loka_table_t *loka_courier_table(const loka_courier_t *courier);

/* ---- For a node ---- */

void loka_courier_set_self(loka_courier_t *courier, uint32_t epoch);
/* Takes a table that came another way, and keeps it if it is newer. */
void loka_courier_offer_table(loka_courier_t *courier, loka_table_t *table);
/* Lets out the calls that waited for this commit. */
void loka_courier_set_committed(loka_courier_t *courier, uint64_t commit);
/* The reply to a call that went to `deliver_local`. */
void loka_courier_reply_local(loka_courier_t *courier, uint64_t id, loka_status_t status,
                              loka_slice_t value);
/* Gives back, as LOKA_MOVED and in order, the calls that wait for a node. Their callbacks must not
 * send. */
void loka_courier_recall(loka_courier_t *courier);

#endif

/* Calls, replies and events as they wait in queues. */
#ifndef LOKA_VALUE_MESSAGE_H
#define LOKA_VALUE_MESSAGE_H

#include "base/buffer.h"

#include <loka/value.h>

/* Two more outcomes, which delivery handles and users never see. */
#define LOKA_MOVED ((loka_status_t)100)    /* It did not run: find the entity again. */
#define LOKA_ACCEPTED ((loka_status_t)101) /* It ran, and the answer will follow. */

#define LOKA_DEFAULT_TIMEOUT_S 10.0
enum { LOKA_SERVICE_ARGUMENTS_MAX = 64 << 20 }; /* Above a value's limit, for components' code. */

/* A name with its hash, worked out once for a whole batch. */
typedef struct {
    const char *text;
    uint64_t hash;
    uint32_t size;
} loka_word_t;

loka_word_t loka_word(const char *text);

typedef struct {
    uint64_t entity; /* Its id, for life; 0 for a service. */
    uint64_t placement;
    uint32_t server;
} loka_address_t;

/* Where a reply goes. */
typedef struct {
    uint64_t link; /* 0 for this process. */
    uint64_t id;
} loka_origin_t;

/* A call. It borrows all that it points to. */
typedef struct {
    const char *target; /* Set by senders, and on calls to a bridge. */
    loka_word_t method;
    const char *caller;
    loka_slice_t arguments; /* A packed list, or nothing. */
    loka_role_t role;
    bool stream;
    uint32_t timeout_ms;
    loka_address_t address;
    loka_origin_t origin;
} loka_request_t;

typedef enum {
    LOKA_MESSAGE_CALL,
    LOKA_MESSAGE_REPLY,  /* `status` and `arguments`, for `origin`. */
    LOKA_MESSAGE_ANSWER, /* `status` and `arguments`, for the deferred call `ticket`. */
    LOKA_MESSAGE_EVENT,  /* `method` and `arguments` from `caller` in `target`; number `ticket`. */
    LOKA_MESSAGE_JOB,    /* `method` of the component `target`, on `arguments`. */
    LOKA_MESSAGE_UPDATE, /* Shared state of `sender`, for the stream `target`. */
} loka_message_kind_t;

/* A request that owns its bytes. */
typedef struct loka_message {
    struct loka_message *next, *previous;
    loka_request_t request;
    loka_message_kind_t kind;
    loka_status_t status;
    uint64_t sender, ticket; /* The sender's own: who gets the outcome, and what it is for. */
    uint64_t needs;          /* The commit that must be stored before this leaves the node. */
    double time_s;           /* A call's deadline, or when an event happened. */
    uint32_t capacity;
    char bytes[];
} loka_message_t;

/* Keeps freed messages, so that small ones cost no malloc. All zeros is empty. */
typedef struct {
    loka_message_t *spare;
    size_t spare_count;
} loka_pool_t;

loka_message_t *loka_message_new(loka_pool_t *pool, loka_message_kind_t kind,
                                 const loka_request_t *request);
/* Any pool will do. */
void loka_message_free(loka_pool_t *pool, loka_message_t *message);
void loka_pool_free(loka_pool_t *pool);

typedef struct {
    loka_message_t *first, *last;
    size_t count;
} loka_queue_t;

/* Before `next`; at the end when that is NULL. */
static inline void loka_queue_insert(loka_queue_t *queue, loka_message_t *message,
                                     loka_message_t *next)
{
    message->next = next;
    message->previous = next ? next->previous : queue->last;
    *(message->previous ? &message->previous->next : &queue->first) = message;
    *(next ? &next->previous : &queue->last) = message;
    queue->count++;
}

static inline void loka_queue_push(loka_queue_t *queue, loka_message_t *message)
{
    loka_queue_insert(queue, message, NULL);
}

static inline void loka_queue_remove(loka_queue_t *queue, loka_message_t *message)
{
    *(message->previous ? &message->previous->next : &queue->first) = message->next;
    *(message->next ? &message->next->previous : &queue->last) = message->previous;
    queue->count--;
}

static inline loka_message_t *loka_queue_pop(loka_queue_t *queue)
{
    loka_message_t *message = queue->first;
    if (!message)
        return NULL;
    queue->first = message->next;
    *(message->next ? &message->next->previous : &queue->last) = NULL;
    queue->count--;
    return message;
}

/* Leaves `*queue` empty. */
static inline loka_queue_t loka_queue_take(loka_queue_t *queue)
{
    loka_queue_t taken = *queue;
    *queue = (loka_queue_t){ 0 };
    return taken;
}

void loka_queue_free(loka_pool_t *pool, loka_queue_t *queue);

#endif

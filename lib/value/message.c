#include "value/message.h"

#include "base/map.h"
#include "base/memory.h"

/* Under ASan nothing is kept, so that it sees a message used after its end. */
#ifdef __SANITIZE_ADDRESS__
enum { SMALL = 160, SPARE_MAX = 0 };
#else
enum { SMALL = 160, SPARE_MAX = 32768 };
#endif

loka_word_t loka_word(const char *text)
{
    loka_slice_t bytes = loka_slice_of(text);
    return (loka_word_t){ text, loka_hash(bytes), (uint32_t)bytes.size };
}

static const char *place(char **next, const void *bytes, size_t size)
{
    char *copy = *next;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = 0;
    *next += size + 1;
    return copy;
}

loka_message_t *loka_message_new(loka_pool_t *pool, loka_message_kind_t kind,
                                 const loka_request_t *request)
{
    size_t target_size = request->target ? strlen(request->target) : 0;
    size_t caller_size = request->caller ? strlen(request->caller) : 0;
    size_t size = target_size + caller_size + request->method.size + request->arguments.size + 4;

    loka_message_t *message = size <= SMALL ? pool->spare : NULL;
    size = size <= SMALL ? SMALL : size;
    if (message) {
        pool->spare = message->next;
        pool->spare_count--;
    } else {
        message = loka_heap_resize(NULL, sizeof *message + size);
    }
    message->request = *request;
    message->kind = kind;
    message->status = LOKA_OK;
    message->sender = message->ticket = message->needs = 0;
    message->time_s = 0;
    message->capacity = (uint32_t)size;

    char *next = message->bytes;
    loka_request_t *own = &message->request;
    own->target = place(&next, request->target, target_size);
    own->caller = place(&next, request->caller, caller_size);
    own->method.text = place(&next, request->method.text, request->method.size);
    own->arguments.data = place(&next, request->arguments.data, request->arguments.size);
    return message;
}

void loka_message_free(loka_pool_t *pool, loka_message_t *message)
{
    if (message->capacity != SMALL || pool->spare_count == SPARE_MAX) {
        free(message);
        return;
    }
    message->next = pool->spare;
    pool->spare = message;
    pool->spare_count++;
}

void loka_pool_free(loka_pool_t *pool)
{
    for (loka_message_t *message; (message = pool->spare);) {
        pool->spare = message->next;
        free(message);
    }
    pool->spare_count = 0;
}

void loka_queue_free(loka_pool_t *pool, loka_queue_t *queue)
{
    for (loka_message_t *message; (message = loka_queue_pop(queue));)
        loka_message_free(pool, message);
}

/* The columns of link.proto's Batch, written and read row by row. */
#ifndef LOKA_DELIVERY_BATCH_H
#define LOKA_DELIVERY_BATCH_H

#include "base/arena.h"
#include "value/message.h"

#include <loka/v1/link.pb-c.h>

enum { LOKA_WIRE_VERSION = 1 };

typedef struct loka_batch_writer loka_batch_writer_t;

loka_batch_writer_t *loka_batch_writer_new(void);
void loka_batch_writer_destroy(loka_batch_writer_t **writer);

/* The call's id is `request->origin.id`. It goes by name when `by_name`, and else by address. */
void loka_batch_add_call(loka_batch_writer_t *writer, const loka_request_t *request, bool by_name);
void loka_batch_add_reply(loka_batch_writer_t *writer, uint64_t id, loka_status_t status,
                          loka_slice_t value);
void loka_batch_add_frame(loka_batch_writer_t *writer, loka_slice_t frame);

bool loka_batch_is_empty(const loka_batch_writer_t *writer);
/* Large enough to send, so that both ends work at once. Finish it before adding more. */
bool loka_batch_is_full(const loka_batch_writer_t *writer);
/* Appends the batch to `out`, with the link fields of `header` if any, and empties the writer. */
void loka_batch_finish(loka_batch_writer_t *writer, const Loka__V1__Batch *header,
                       loka_buffer_t *out);

typedef struct {
    void *context;
    void (*on_call)(void *context, const loka_request_t *request);
    void (*on_reply)(void *context, uint64_t id, loka_status_t status, loka_slice_t value);
    void (*on_frame)(void *context, loka_slice_t frame);
} loka_batch_reader_t;

/* Decodes into `arena`. NULL when it is malformed: bad columns, words or sizes. */
const Loka__V1__Batch *loka_batch_decode(loka_arena_t *arena, loka_slice_t bytes);
/* Hands over each row that has a callback. Calls get `link` in their origin. */
void loka_batch_read(loka_arena_t *arena, const Loka__V1__Batch *batch, uint64_t link,
                     const loka_batch_reader_t *reader);

#endif

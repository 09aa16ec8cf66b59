#include "base/memory.h"
#include "delivery/batch.h"
#include "protobuf.h"

enum { ROWS_MAX = 256, BYTES_MAX = 256 << 10, RECENT_WORDS = 16 };

typedef LOKA_ARRAY(uint32_t) narrow_t;
typedef LOKA_ARRAY(uint64_t) wide_t;
typedef LOKA_ARRAY(ProtobufCBinaryData) strings_t;

enum { METHOD, SIZE, TIMEOUT, STREAM, TARGET, SERVER, CALLER, ROLE, STATUS, REPLY_SIZE, NARROWS };
enum { ID, ENTITY, PLACEMENT, REPLY_ID, WIDES };

struct loka_batch_writer {
    narrow_t narrow[NARROWS];
    wide_t wide[WIDES];
    loka_buffer_t arguments, values;
    strings_t words, frames;
    size_t frame_bytes;
    uint32_t recent[RECENT_WORDS]; /* Finds most repeats without hashing. */
    loka_arena_t arena;
};

loka_batch_writer_t *loka_batch_writer_new(void)
{
    return LOKA_NEW(loka_batch_writer_t);
}

void loka_batch_writer_destroy(loka_batch_writer_t **handle)
{
    loka_batch_writer_t *writer = *handle;
    if (!writer)
        return;
    for (size_t i = 0; i < NARROWS; i++)
        free(writer->narrow[i].items);
    for (size_t i = 0; i < WIDES; i++)
        free(writer->wide[i].items);
    loka_buffer_free(&writer->arguments);
    loka_buffer_free(&writer->values);
    free(writer->words.items);
    free(writer->frames.items);
    loka_arena_free(&writer->arena);
    free(writer);
    *handle = NULL;
}

static ProtobufCBinaryData keep(loka_batch_writer_t *writer, const void *bytes, size_t size)
{
    return (ProtobufCBinaryData){ size, (uint8_t *)loka_arena_copy(&writer->arena, bytes, size) };
}

static uint32_t word(loka_batch_writer_t *writer, const char *text, size_t size)
{
    if (!size)
        return 0;
    uint32_t *recent = &writer->recent[(size + (uint8_t)text[size - 1]) % RECENT_WORDS];
    const ProtobufCBinaryData *known = *recent ? &writer->words.items[*recent - 1] : NULL;
    if (!known || known->len != size || memcmp(known->data, text, size) != 0) {
        LOKA_PUSH(writer->words, keep(writer, text, size));
        *recent = (uint32_t)writer->words.count;
    }
    return *recent;
}

static uint32_t name(loka_batch_writer_t *writer, const char *text)
{
    return text && *text ? word(writer, text, strlen(text)) : 0;
}

void loka_batch_add_call(loka_batch_writer_t *writer, const loka_request_t *request, bool by_name)
{
    LOKA_PUSH(writer->wide[ID], request->origin.id);
    LOKA_PUSH(writer->wide[ENTITY], request->address.entity);
    LOKA_PUSH(writer->wide[PLACEMENT], request->address.placement);
    LOKA_PUSH(writer->narrow[SERVER], request->address.server);
    LOKA_PUSH(writer->narrow[METHOD], word(writer, request->method.text, request->method.size));
    LOKA_PUSH(writer->narrow[SIZE], (uint32_t)request->arguments.size);
    LOKA_PUSH(writer->narrow[TIMEOUT], request->timeout_ms);
    LOKA_PUSH(writer->narrow[STREAM], request->stream);
    LOKA_PUSH(writer->narrow[TARGET], by_name ? name(writer, request->target) : 0);
    LOKA_PUSH(writer->narrow[CALLER], name(writer, request->caller));
    LOKA_PUSH(writer->narrow[ROLE], request->role);
    loka_buffer_append(&writer->arguments, request->arguments.data, request->arguments.size);
}

void loka_batch_add_reply(loka_batch_writer_t *writer, uint64_t id, loka_status_t status,
                          loka_slice_t value)
{
    LOKA_PUSH(writer->wide[REPLY_ID], id);
    LOKA_PUSH(writer->narrow[STATUS], status);
    LOKA_PUSH(writer->narrow[REPLY_SIZE], (uint32_t)value.size);
    loka_buffer_append(&writer->values, value.data, value.size);
}

void loka_batch_add_frame(loka_batch_writer_t *writer, loka_slice_t frame)
{
    LOKA_PUSH(writer->frames, keep(writer, frame.data, frame.size));
    writer->frame_bytes += frame.size;
}

static size_t rows(const loka_batch_writer_t *writer)
{
    return writer->wide[ID].count + writer->wide[REPLY_ID].count + writer->frames.count;
}

bool loka_batch_is_empty(const loka_batch_writer_t *writer)
{
    return rows(writer) == 0;
}

bool loka_batch_is_full(const loka_batch_writer_t *writer)
{
    return rows(writer) >= ROWS_MAX ||
           writer->arguments.size + writer->values.size + writer->frame_bytes >= BYTES_MAX;
}

/* How many rows of a column must be sent: all, one when they are the same, or none when zero. */
static size_t rows_needed(const void *items, size_t count, size_t width)
{
    static const uint64_t zero;
    if (!count || memcmp(items, (const char *)items + width, (count - 1) * width) != 0)
        return count;
    return memcmp(items, &zero, width) != 0;
}

#define SHORTENED(field, column)                                                                   \
    .n_##field = rows_needed((column).items, (column).count, sizeof(*(column).items)),             \
    .field = (void *)(column).items

static void empty(loka_batch_writer_t *writer)
{
    for (size_t i = 0; i < NARROWS; i++)
        writer->narrow[i].count = 0;
    for (size_t i = 0; i < WIDES; i++)
        writer->wide[i].count = 0;
    loka_buffer_t *buffers[] = { &writer->arguments, &writer->values };
    for (size_t i = 0; i < LOKA_COUNT(buffers); i++) {
        if (buffers[i]->size > 4 * (size_t)BYTES_MAX)
            loka_buffer_free(buffers[i]);
        buffers[i]->size = 0;
    }
    writer->words.count = writer->frames.count = writer->frame_bytes = 0;
    memset(writer->recent, 0, sizeof writer->recent);
    loka_arena_reset(&writer->arena);
}

void loka_batch_finish(loka_batch_writer_t *writer, const Loka__V1__Batch *header,
                       loka_buffer_t *out)
{
    const narrow_t *narrow = writer->narrow;
    const wide_t *wide = writer->wide;
    Loka__V1__Calls calls = {
        PROTOBUF_C_MESSAGE_INIT(&loka__v1__calls__descriptor),
        .n_words = writer->words.count,
        .words = writer->words.items,
        .n_id = wide[ID].count,
        .id = wide[ID].items,
        .arguments = { writer->arguments.size, writer->arguments.data },
        SHORTENED(method, narrow[METHOD]),
        SHORTENED(size, narrow[SIZE]),
        SHORTENED(timeout_ms, narrow[TIMEOUT]),
        SHORTENED(stream, narrow[STREAM]),
        SHORTENED(target, narrow[TARGET]),
        SHORTENED(server, narrow[SERVER]),
        SHORTENED(entity, wide[ENTITY]),
        SHORTENED(placement, wide[PLACEMENT]),
        SHORTENED(caller, narrow[CALLER]),
        SHORTENED(role, narrow[ROLE]),
    };
    size_t count = wide[REPLY_ID].count;
    Loka__V1__Replies replies = {
        PROTOBUF_C_MESSAGE_INIT(&loka__v1__replies__descriptor),
        .n_id = count,
        .id = wide[REPLY_ID].items,
        .n_status = rows_needed(narrow[STATUS].items, count, sizeof(uint32_t)) ? count : 0,
        .status = narrow[STATUS].items,
        .n_size = count,
        .size = narrow[REPLY_SIZE].items,
        .values = { writer->values.size, writer->values.data },
    };

    Loka__V1__Batch batch = header ? *header : (Loka__V1__Batch)LOKA__V1__BATCH__INIT;
    batch.calls = calls.n_id ? &calls : NULL;
    batch.replies = count ? &replies : NULL;
    batch.n_frames = writer->frames.count;
    batch.frames = writer->frames.items;
    loka_protobuf_append(out, &batch.base);
    empty(writer);
}

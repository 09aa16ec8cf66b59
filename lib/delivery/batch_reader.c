#include "base/map.h"
#include "base/text.h"
#include "delivery/batch.h"
#include "protobuf.h"

#define CELL(table, column, row)                                                                   \
    ((table)->n_##column > 1 ? (table)->column[row] : (table)->n_##column ? (table)->column[0] : 0)
#define FITS(table, column) ((table)->n_##column <= 1 || (table)->n_##column == (table)->n_id)

static bool names_words(const uint32_t *column, size_t count, size_t words)
{
    for (size_t i = 0; i < count; i++)
        if (column[i] > words)
            return false;
    return true;
}

static bool calls_are_sound(const Loka__V1__Calls *calls)
{
    if (!(FITS(calls, method) && FITS(calls, size) && FITS(calls, timeout_ms) &&
          FITS(calls, stream) && FITS(calls, target) && FITS(calls, server) &&
          FITS(calls, entity) && FITS(calls, placement) && FITS(calls, caller) &&
          FITS(calls, role)))
        return false;
    for (size_t i = 0; i < calls->n_words; i++)
        if (calls->words[i].len > LOKA_NAME_MAX ||
            !loka_text_is_valid((loka_slice_t){ calls->words[i].data, calls->words[i].len }))
            return false;
    size_t size = 0;
    for (size_t row = 0; row < calls->n_id; row++)
        size += CELL(calls, size, row);
    return size == calls->arguments.len &&
           names_words(calls->method, calls->n_method, calls->n_words) &&
           names_words(calls->target, calls->n_target, calls->n_words) &&
           names_words(calls->caller, calls->n_caller, calls->n_words);
}

static bool replies_are_sound(const Loka__V1__Replies *replies)
{
    if (!FITS(replies, status) || !FITS(replies, size))
        return false;
    size_t size = 0;
    for (size_t row = 0; row < replies->n_id; row++)
        size += CELL(replies, size, row);
    return size == replies->values.len;
}

const Loka__V1__Batch *loka_batch_decode(loka_arena_t *arena, loka_slice_t bytes)
{
    const Loka__V1__Batch *batch = loka_protobuf_decode(arena, &loka__v1__batch__descriptor, bytes);
    bool is_sound = batch && (!batch->calls || calls_are_sound(batch->calls)) &&
                    (!batch->replies || replies_are_sound(batch->replies));
    return is_sound ? batch : NULL;
}

static loka_slice_t cut(ProtobufCBinaryData bytes, size_t *offset, size_t size)
{
    *offset += size;
    return (loka_slice_t){ size ? bytes.data + *offset - size : NULL, size };
}

static void read_calls(loka_arena_t *arena, const Loka__V1__Calls *calls, uint64_t link,
                       const loka_batch_reader_t *reader)
{
    loka_word_t *words = LOKA_ARENA_NEW(arena, loka_word_t, calls->n_words + 1);
    words[0] = loka_word("");
    for (size_t i = 0; i < calls->n_words; i++)
        words[i + 1] = loka_word(loka_arena_copy(arena, calls->words[i].data, calls->words[i].len));

    size_t offset = 0;
    for (size_t row = 0; row < calls->n_id; row++) {
        uint32_t role = CELL(calls, role, row), timeout_ms = CELL(calls, timeout_ms, row);
        loka_request_t request = {
            .target = words[CELL(calls, target, row)].text,
            .method = words[CELL(calls, method, row)],
            .caller = words[CELL(calls, caller, row)].text,
            .arguments = cut(calls->arguments, &offset, CELL(calls, size, row)),
            .role = role && role < LOKA_ADMIN ? (loka_role_t)role : LOKA_ADMIN,
            .stream = CELL(calls, stream, row),
            .timeout_ms = timeout_ms ? timeout_ms : (uint32_t)(LOKA_DEFAULT_TIMEOUT_S * 1000),
            .address = { CELL(calls, entity, row), CELL(calls, placement, row),
                         CELL(calls, server, row) },
            .origin = { link, calls->id[row] },
        };
        reader->on_call(reader->context, &request);
    }
}

void loka_batch_read(loka_arena_t *arena, const Loka__V1__Batch *batch, uint64_t link,
                     const loka_batch_reader_t *reader)
{
    if (batch->calls && reader->on_call)
        read_calls(arena, batch->calls, link, reader);

    for (size_t i = 0; reader->on_frame && i < batch->n_frames; i++)
        reader->on_frame(reader->context,
                         (loka_slice_t){ batch->frames[i].data, batch->frames[i].len });

    const Loka__V1__Replies *replies = reader->on_reply ? batch->replies : NULL;
    size_t offset = 0;
    for (size_t row = 0; replies && row < replies->n_id; row++)
        reader->on_reply(reader->context, replies->id[row],
                         (loka_status_t)CELL(replies, status, row),
                         cut(replies->values, &offset, CELL(replies, size, row)));
}

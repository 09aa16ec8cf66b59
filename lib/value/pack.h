/* Values as MessagePack: the form in which they travel and are stored. */
#ifndef LOKA_VALUE_PACK_H
#define LOKA_VALUE_PACK_H

#include "base/arena.h"
#include "base/buffer.h"

#include <loka/value.h>

/* Appends a value that is known to be sound; see loka_value_check. */
void loka_pack(loka_buffer_t *out, loka_value_t value);

/* For writing piece by piece: that many values, or keys and values, must follow a header. */
void loka_pack_list_header(loka_buffer_t *out, size_t count);
void loka_pack_map_header(loka_buffer_t *out, size_t count);
void loka_pack_int(loka_buffer_t *out, int64_t integer);
void loka_pack_text(loka_buffer_t *out, const char *text);
/* Any bytes in the form of text, which is the only kind of string that Redis's Lua reads. */
void loka_pack_string(loka_buffer_t *out, loka_slice_t string);

/* An error's message, cut to length and made valid text. */
void loka_pack_message(loka_buffer_t *out, const char *format, va_list arguments);

/* Reads one value and checks it. No bytes at all are void. The value lives in `arena`, which grows
 * by at most 32 times the input, but its binary parts borrow from `bytes`. */
loka_status_t loka_unpack(loka_arena_t *arena, loka_slice_t bytes, loka_value_t *out,
                          loka_error_t *error);
/* The same for Loka's own records and Redis's replies, which may nest deeper than users' values
 * and whose text may hold any bytes. */
loka_status_t loka_unpack_own(loka_arena_t *arena, loka_slice_t bytes, loka_value_t *out,
                              loka_error_t *error);

/* Any bytes as a text value, for Redis. It is fit only for packing. */
static inline loka_value_t loka_raw_text(loka_slice_t bytes)
{
    return (loka_value_t){ LOKA_TEXT, (uint32_t)bytes.size, .bytes = bytes.data };
}

/* The bytes of a text or bytes value; empty for others. */
static inline loka_slice_t loka_value_slice(loka_value_t value)
{
    bool has_bytes = value.type == LOKA_TEXT || value.type == LOKA_BYTES;
    return has_bytes ? (loka_slice_t){ value.bytes, value.count } : (loka_slice_t){ "", 0 };
}

#endif

#include "value/pack.h"

#include "base/status.h"
#include "value/check.h"

#include <endian.h>

static inline void put(loka_buffer_t *out, uint8_t tag, uint64_t number, size_t width)
{
    /* Writing all eight bytes and keeping `width` of them avoids a copy of unknown size. */
    uint8_t *at = loka_buffer_extend(out, 9);
    uint64_t big = width ? htobe64(number << (64 - 8 * width)) : 0;
    at[0] = tag;
    memcpy(at + 1, &big, 8);
    out->size -= 8 - width;
}

/* `tag16` marks the 16-bit form, and the 32-bit form follows it. */
static void put_long_count(loka_buffer_t *out, uint8_t tag16, size_t count)
{
    if (count <= UINT16_MAX)
        put(out, tag16, count, 2);
    else
        put(out, tag16 + 1, count, 4);
}

void loka_pack_list_header(loka_buffer_t *out, size_t count)
{
    if (count < 16)
        put(out, (uint8_t)(0x90 | count), 0, 0);
    else
        put_long_count(out, 0xDC, count);
}

void loka_pack_map_header(loka_buffer_t *out, size_t count)
{
    if (count < 16)
        put(out, (uint8_t)(0x80 | count), 0, 0);
    else
        put_long_count(out, 0xDE, count);
}

void loka_pack_int(loka_buffer_t *out, int64_t integer)
{
    if (integer >= -32 && integer <= INT8_MAX)
        put(out, (uint8_t)integer, 0, 0);
    else if (integer >= INT16_MIN && integer <= INT16_MAX)
        put(out, 0xD1, (uint64_t)integer, 2);
    else if (integer >= INT32_MIN && integer <= INT32_MAX)
        put(out, 0xD2, (uint64_t)integer, 4);
    else
        put(out, 0xD3, (uint64_t)integer, 8);
}

void loka_pack_string(loka_buffer_t *out, loka_slice_t string)
{
    if (string.size < 32)
        put(out, (uint8_t)(0xA0 | string.size), 0, 0);
    else
        put_long_count(out, 0xDA, string.size);
    loka_buffer_append(out, string.data, string.size);
}

void loka_pack_text(loka_buffer_t *out, const char *text)
{
    loka_pack_string(out, loka_slice_of(text));
}

void loka_pack_message(loka_buffer_t *out, const char *format, va_list arguments)
{
    loka_error_t error;
    loka_error_vset(&error, LOKA_FAILED, format, arguments);
    loka_pack_text(out, error.message);
}

void loka_pack(loka_buffer_t *out, loka_value_t value)
{
    loka_spelling_t spelling;
    switch (value.type) {
    case LOKA_VOID:
    case LOKA_ANY:
        put(out, 0xC0, 0, 0);
        break;
    case LOKA_BOOL:
        put(out, value.boolean ? 0xC3 : 0xC2, 0, 0);
        break;
    case LOKA_INT:
        loka_pack_int(out, value.integer);
        break;
    case LOKA_FLOAT:
        put(out, 0xCB, (uint64_t)value.integer, 8);
        break;
    case LOKA_TEXT:
        loka_pack_string(out, loka_value_slice(value));
        break;
    case LOKA_BYTES:
        put_long_count(out, 0xC5, value.count);
        loka_buffer_append(out, value.bytes, value.count);
        break;
    case LOKA_VEC3:
    case LOKA_QUAT:
    case LOKA_POSE:
        loka_pack(out, loka_value_spell(value, &spelling));
        break;
    case LOKA_LIST:
        loka_pack_list_header(out, value.count);
        for (size_t i = 0; i < value.count; i++)
            loka_pack(out, value.items[i]);
        break;
    case LOKA_MAP:
        loka_pack_map_header(out, value.count);
        for (size_t i = 0; i < value.count; i++) {
            loka_pack_text(out, value.entries[i].key);
            loka_pack(out, value.entries[i].value);
        }
        break;
    }
}

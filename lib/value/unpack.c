#include "base/text.h"
#include "value/pack.h"

#include <math.h>

typedef struct {
    const uint8_t *at, *end;
    /* Each value takes a byte, so this bounds what headers can make us allocate. */
    size_t values_left;
    loka_arena_t *arena;
    bool checks_text;
    const char *fault;
} reader_t;

static const char cut_short[] = "a value is cut short";

static bool fail(reader_t *reader, const char *fault)
{
    reader->fault = fault;
    return false;
}

static bool read_number(reader_t *reader, size_t width, uint64_t *out)
{
    if ((size_t)(reader->end - reader->at) < width)
        return fail(reader, cut_short);
    for (*out = 0; width; width--)
        *out = *out << 8 | *reader->at++;
    return true;
}

static bool read_string(reader_t *reader, loka_type_t type, size_t size, loka_value_t *out)
{
    if ((size_t)(reader->end - reader->at) < size)
        return fail(reader, cut_short);
    *out = (loka_value_t){ type, (uint32_t)size, .bytes = reader->at };
    reader->at += size;
    if (type == LOKA_BYTES)
        return true;
    if (reader->checks_text && !loka_text_is_valid(loka_value_slice(*out)))
        return fail(reader, "text must be valid UTF-8 with no NUL");
    out->text = loka_arena_copy(reader->arena, out->bytes, size);
    return true;
}

static bool read_float(reader_t *reader, size_t width, loka_value_t *out)
{
    uint64_t bits;
    if (!read_number(reader, width, &bits))
        return false;
    union {
        uint32_t bits;
        float number;
    } narrow = { (uint32_t)bits };
    *out = width == 4 ? loka_float(narrow.number)
                      : (loka_value_t){ LOKA_FLOAT, .integer = (int64_t)bits };
    return isfinite(out->number) || fail(reader, "a number must be finite");
}

static bool read_int(reader_t *reader, size_t width, bool is_signed, loka_value_t *out)
{
    uint64_t bits;
    if (!read_number(reader, width, &bits))
        return false;
    size_t unused = (64 - 8 * width) % 64;
    *out = loka_int(is_signed ? (int64_t)(bits << unused) >> unused : (int64_t)bits);
    return is_signed || bits <= INT64_MAX || fail(reader, "an integer must fit 64 signed bits");
}

static bool read_value(reader_t *reader, int depth_left, loka_value_t *out);

static bool reserve(reader_t *reader, size_t count, int depth_left)
{
    if (depth_left == 0)
        return fail(reader, "lists and maps can be nested 32 deep at most");
    if (count > reader->values_left)
        return fail(reader, cut_short);
    reader->values_left -= count;
    return true;
}

static bool read_list(reader_t *reader, size_t count, int depth_left, loka_value_t *out)
{
    if (!reserve(reader, count, depth_left))
        return false;
    loka_value_t *items = LOKA_ARENA_NEW(reader->arena, loka_value_t, count);
    *out = loka_list(items, count);
    for (size_t i = 0; i < count; i++)
        if (!read_value(reader, depth_left - 1, &items[i]))
            return false;
    return true;
}

static bool read_map(reader_t *reader, size_t count, int depth_left, loka_value_t *out)
{
    if (!reserve(reader, 2 * count, depth_left))
        return false;
    loka_entry_t *entries = LOKA_ARENA_NEW(reader->arena, loka_entry_t, count);
    *out = loka_map(entries, count);
    for (size_t i = 0; i < count; i++) {
        loka_value_t key;
        if (!read_value(reader, depth_left - 1, &key) ||
            !read_value(reader, depth_left - 1, &entries[i].value))
            return false;
        if (key.type != LOKA_TEXT)
            return fail(reader, "a map's keys must be text");
        entries[i].key = key.text;
    }
    return true;
}

static bool read_value(reader_t *reader, int depth_left, loka_value_t *out)
{
    if (reader->at == reader->end)
        return fail(reader, cut_short);
    uint8_t tag = *reader->at++;
    uint64_t count;
    switch (tag) {
    case 0x00 ... 0x7F:
    case 0xE0 ... 0xFF:
        *out = loka_int((int8_t)tag);
        return true;
    case 0x80 ... 0x8F:
        return read_map(reader, tag & 0x0F, depth_left, out);
    case 0x90 ... 0x9F:
        return read_list(reader, tag & 0x0F, depth_left, out);
    case 0xA0 ... 0xBF:
        return read_string(reader, LOKA_TEXT, tag & 0x1F, out);
    case 0xC0:
        *out = loka_void();
        return true;
    case 0xC2 ... 0xC3:
        *out = loka_bool(tag == 0xC3);
        return true;
    case 0xC4 ... 0xC6:
        return read_number(reader, 1U << (tag - 0xC4), &count) &&
               read_string(reader, LOKA_BYTES, count, out);
    case 0xCA ... 0xCB:
        return read_float(reader, 4U << (tag - 0xCA), out);
    case 0xCC ... 0xD3:
        return read_int(reader, 1U << (tag & 3), tag >= 0xD0, out);
    case 0xD9 ... 0xDB:
        return read_number(reader, 1U << (tag - 0xD9), &count) &&
               read_string(reader, LOKA_TEXT, count, out);
    case 0xDC ... 0xDD:
        return read_number(reader, 2U << (tag - 0xDC), &count) &&
               read_list(reader, count, depth_left, out);
    case 0xDE ... 0xDF:
        return read_number(reader, 2U << (tag - 0xDE), &count) &&
               read_map(reader, count, depth_left, out);
    default:
        return fail(reader, "a value has a MessagePack type that Loka does not use");
    }
}

static loka_status_t unpack(loka_arena_t *arena, loka_slice_t bytes, bool is_own, loka_value_t *out,
                            loka_error_t *error)
{
    *out = loka_void();
    if (!bytes.size)
        return LOKA_OK;
    const uint8_t *start = bytes.data;
    reader_t reader = { start, start + bytes.size, bytes.size, arena, !is_own };
    if (read_value(&reader, is_own ? 2 * LOKA_DEPTH_MAX : LOKA_DEPTH_MAX, out) &&
        (reader.at == reader.end || fail(&reader, "a value has stray bytes after it")))
        return LOKA_OK;
    *out = loka_void();
    return loka_error_set(error, LOKA_BAD_ARGUMENT, "%s", reader.fault);
}

loka_status_t loka_unpack(loka_arena_t *arena, loka_slice_t bytes, loka_value_t *out,
                          loka_error_t *error)
{
    return unpack(arena, bytes, false, out, error);
}

loka_status_t loka_unpack_own(loka_arena_t *arena, loka_slice_t bytes, loka_value_t *out,
                              loka_error_t *error)
{
    return unpack(arena, bytes, true, out, error);
}

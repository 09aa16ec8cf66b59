/* Values as JSON. */
#include "base/memory.h"
#include "base/text.h"
#include "value/check.h"
#include "value/pack.h"

#include <jansson.h>
#include <sodium.h>
#include <stdio.h>

static const char bytes_key[] = "$bytes";

static int append(const char *text, size_t size, void *out)
{
    loka_buffer_append(out, text, size);
    return 0;
}

static void write_text(loka_buffer_t *out, loka_slice_t text)
{
    json_t *string = json_stringn(text.data, text.size);
    json_dump_callback(string ? string : json_null(), append, out, JSON_ENCODE_ANY);
    json_decref(string);
}

/* jansson would write 0.1 as 0.10000000000000001. */
static void write_number(loka_buffer_t *out, double number)
{
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    char *comma = strchr(text, ','); /* The program that uses libloka may have set a locale. */
    if (comma)
        *comma = '.';
    loka_buffer_print(out, "%s", text);
}

static void write_bytes(loka_buffer_t *out, loka_slice_t bytes)
{
    size_t size = sodium_base64_encoded_len(bytes.size, sodium_base64_VARIANT_ORIGINAL);
    loka_buffer_print(out, "{\"%s\":\"", bytes_key);
    sodium_bin2base64((char *)loka_buffer_extend(out, size - 1), size, bytes.data, bytes.size,
                      sodium_base64_VARIANT_ORIGINAL);
    loka_buffer_print(out, "\"}");
}

static void write_value(loka_buffer_t *out, loka_value_t value)
{
    loka_spelling_t spelling;
    value = loka_value_spell(value, &spelling);
    bool is_map = value.type == LOKA_MAP;
    switch (value.type) {
    case LOKA_BOOL:
        loka_buffer_print(out, "%s", value.boolean ? "true" : "false");
        break;
    case LOKA_INT:
        loka_buffer_print(out, "%lld", (long long)value.integer);
        break;
    case LOKA_FLOAT:
        write_number(out, value.number);
        break;
    case LOKA_TEXT:
        write_text(out, loka_value_slice(value));
        break;
    case LOKA_BYTES:
        write_bytes(out, loka_value_slice(value));
        break;
    case LOKA_LIST:
    case LOKA_MAP:
        loka_buffer_append(out, is_map ? "{" : "[", 1);
        for (size_t i = 0; i < value.count; i++) {
            loka_buffer_append(out, ",", i > 0);
            if (is_map) {
                write_text(out, loka_slice_of(value.entries[i].key));
                loka_buffer_append(out, ":", 1);
            }
            write_value(out, is_map ? value.entries[i].value : value.items[i]);
        }
        loka_buffer_append(out, is_map ? "}" : "]", 1);
        break;
    default:
        loka_buffer_print(out, "null");
    }
}

char *loka_value_to_json(loka_value_t value)
{
    loka_buffer_t out = { 0 };
    write_value(&out, value);
    loka_buffer_append(&out, "", 1);
    return (char *)out.data;
}

static bool read_bytes(loka_arena_t *arena, json_t *json, loka_value_t *out)
{
    json_t *base64 = json_object_get(json, bytes_key);
    if (json_object_size(json) != 1 || !json_is_string(base64))
        return false;
    size_t size = json_string_length(base64);
    uint8_t *bytes = loka_arena_allocate(arena, size);
    if (sodium_base642bin(bytes, size, json_string_value(base64), size, NULL, &size, NULL,
                          sodium_base64_VARIANT_ORIGINAL) != 0)
        return false;
    *out = loka_bytes(bytes, size);
    return true;
}

static loka_value_t read_value(loka_arena_t *arena, json_t *json)
{
    loka_value_t bytes;
    if (json_is_array(json)) {
        loka_value_t *items = LOKA_ARENA_NEW(arena, loka_value_t, json_array_size(json));
        for (size_t i = 0; i < json_array_size(json); i++)
            items[i] = read_value(arena, json_array_get(json, i));
        return loka_list(items, json_array_size(json));
    }
    if (read_bytes(arena, json, &bytes))
        return bytes;
    if (json_is_object(json)) {
        loka_entry_t *entries = LOKA_ARENA_NEW(arena, loka_entry_t, json_object_size(json));
        size_t count = 0;
        for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
            entries[count++] = (loka_entry_t){ json_object_iter_key(at),
                                               read_value(arena, json_object_iter_value(at)) };
        return loka_map(entries, count);
    }
    if (json_is_integer(json))
        return loka_int(json_integer_value(json));
    if (json_is_real(json))
        return loka_float(json_real_value(json));
    return json_is_boolean(json) ? loka_bool(json_is_true(json))
                                 : loka_text(json_string_value(json));
}

loka_status_t loka_value_from_json(const char *json, size_t size, loka_value_t *out,
                                   loka_error_t *error)
{
    *out = loka_void();
    json_error_t fault;
    json_t *parsed = json_loadb(json, size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &fault);
    if (!parsed)
        return loka_error_set(error, LOKA_BAD_ARGUMENT, "bad JSON: %s", fault.text);

    loka_arena_t arena = { 0 };
    loka_value_t value = read_value(&arena, parsed);
    loka_status_t status = loka_value_check(value, error);
    if (status == LOKA_OK)
        *out = loka_value_copy(value);
    loka_arena_free(&arena);
    json_decref(parsed);
    return status;
}

/* From values to YAML. */
#include "value/check.h"
#include "world/save.h"

#include <yaml.h>

typedef struct {
    yaml_emitter_t emitter;
    yaml_event_t event;
    bool has_failed;
    const char *entity, *with_bytes;
} writer_t;

static int append(void *out, unsigned char *bytes, size_t size)
{
    loka_buffer_append(out, bytes, size);
    return 1;
}

static void emit(writer_t *writer, int is_initialised)
{
    writer->has_failed |= !is_initialised || !yaml_emitter_emit(&writer->emitter, &writer->event);
}

static void write_scalar(writer_t *writer, const char *text, bool is_plain)
{
    emit(writer, yaml_scalar_event_initialize(
                     &writer->event, NULL, NULL, (yaml_char_t *)text, -1, true, true,
                     is_plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE));
}

/* Without quotes only where no version of YAML could take it for anything but text. */
static void write_text(writer_t *writer, const char *text)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    static const char *const words[] = { "null", "true", "false", "yes", "no", "on", "off" };
    bool is_plain = strspn(text, letters) > 0;
    for (const char *at = text; is_plain && *at; at++)
        is_plain = strchr(letters, *at) || strchr("0123456789_-.", *at);
    for (size_t i = 0; is_plain && i < LOKA_COUNT(words); i++)
        is_plain = strcasecmp(text, words[i]) != 0;
    write_scalar(writer, text, is_plain);
}

/* The outer `blocks` levels get a line for each item. */
static void write_value(writer_t *writer, loka_value_t value, int blocks)
{
    yaml_event_t *event = &writer->event;
    loka_spelling_t spelling;
    value = loka_value_spell(value, &spelling);
    if (value.type == LOKA_TEXT) {
        write_text(writer, value.text);
    } else if (value.type == LOKA_LIST) {
        emit(writer, yaml_sequence_start_event_initialize(event, NULL, NULL, true,
                                                          blocks == 3 ? YAML_BLOCK_SEQUENCE_STYLE
                                                                      : YAML_FLOW_SEQUENCE_STYLE));
        LOKA_EACH (item, value)
            write_value(writer, *item, 0);
        emit(writer, yaml_sequence_end_event_initialize(event));
    } else if (value.type == LOKA_MAP) {
        emit(writer, yaml_mapping_start_event_initialize(event, NULL, NULL, true,
                                                         blocks > 0 ? YAML_BLOCK_MAPPING_STYLE
                                                                    : YAML_FLOW_MAPPING_STYLE));
        for (size_t i = 0; i < value.count; i++) {
            writer->entity = blocks == 3 ? value.entries[i].key : writer->entity;
            write_text(writer, value.entries[i].key);
            write_value(writer, value.entries[i].value, blocks - 1);
        }
        emit(writer, yaml_mapping_end_event_initialize(event));
    } else {
        writer->with_bytes = value.type == LOKA_BYTES ? writer->entity : writer->with_bytes;
        char *json = loka_value_to_json(value);
        write_scalar(writer, json, true);
        free(json);
    }
}

loka_status_t loka_world_write(loka_value_t world, loka_buffer_t *out, loka_error_t *error)
{
    writer_t writer = { 0 };
    yaml_emitter_initialize(&writer.emitter);
    yaml_emitter_set_output(&writer.emitter, append, out);
    yaml_emitter_set_unicode(&writer.emitter, true);
    yaml_emitter_set_width(&writer.emitter, -1);
    emit(&writer, yaml_stream_start_event_initialize(&writer.event, YAML_UTF8_ENCODING));
    emit(&writer, yaml_document_start_event_initialize(&writer.event, NULL, NULL, NULL, true));
    write_value(&writer, world, 4); /* Sections, entities, their keys, and components. */
    emit(&writer, yaml_document_end_event_initialize(&writer.event, true));
    emit(&writer, yaml_stream_end_event_initialize(&writer.event));
    yaml_emitter_delete(&writer.emitter);
    if (writer.with_bytes)
        return loka_error_set(
            error, LOKA_REFUSED,
            "'%s' holds bytes, which a world file cannot; `loka backup` keeps all",
            writer.with_bytes);
    return writer.has_failed ? loka_error_set(error, LOKA_FAILED, "cannot write the world as YAML")
                             : LOKA_OK;
}

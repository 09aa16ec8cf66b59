/* libyaml's own loader lets repeated keys and cycles through, and is quadratic in anchors, so the
 * tree is built here from its events. */
#include "world/document.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/status.h"
#include "base/text.h"

#include <sys/param.h>
#include <yaml.h>

enum {
    NESTING_MAX = 48,
    NODE_WEIGHT = 16,
    REPEATED_MAX = 256 << 20, /* The weight that aliases may add. */
    FEW_KEYS = 8,             /* Up to here, comparing them all beats hashing. */
};

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    loka_slice_t text;
    loka_arena_t *arena;
    loka_fault_t *fault;
    loka_names_t anchors;
    size_t repeated;
    LOKA_ARRAY(loka_yaml_item_t) open; /* The items of every list and map that has not ended. */
} builder_t;

static const loka_yaml_t unfinished;

loka_status_t loka_fault_set(loka_fault_t *fault, size_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    loka_error_vset(&fault->error, LOKA_BAD_ARGUMENT, format, arguments);
    va_end(arguments);
    fault->line = line;
    return LOKA_BAD_ARGUMENT;
}

static size_t line_at(loka_slice_t text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < MIN(offset, text.size); i++)
        line += ((const char *)text.data)[i] == '\n';
    return line;
}

static loka_status_t explain(builder_t *builder)
{
    const yaml_parser_t *parser = &builder->parser;
    if (parser->error == YAML_READER_ERROR)
        return loka_fault_set(builder->fault, line_at(builder->text, parser->problem_offset),
                              "%s; a world file is text in UTF-8", parser->problem);
    size_t line = parser->problem_mark.line + 1;
    bool is_at_tab = parser->buffer.pointer && *parser->buffer.pointer == '\t';
    if (parser->error == YAML_SCANNER_ERROR && is_at_tab)
        return loka_fault_set(builder->fault, line, "indent with spaces, not tabs");
    const char *stray = memmem(builder->text.data, builder->text.size, "\xC2\xA0", 2);
    size_t stray_line =
        stray ? line_at(builder->text, (size_t)(stray - (const char *)builder->text.data)) : 0;
    if (stray && stray_line <= line && stray_line + 1 >= line)
        return loka_fault_set(builder->fault, stray_line,
                              "this line has a no-break space (U+00A0); type an ordinary one");
    if (strstr(parser->problem, "mapping values are not allowed"))
        return loka_fault_set(builder->fault, line,
                              "a ':' cannot stand here; check the indentation and the line above, "
                              "and put text with ': ' in quotes");
    if (!parser->context)
        return loka_fault_set(builder->fault, line, "%s", parser->problem);
    return loka_fault_set(builder->fault, line, "%s %s that starts on line %zu", parser->problem,
                          parser->context, parser->context_mark.line + 1);
}

static loka_status_t advance(builder_t *builder)
{
    yaml_event_delete(&builder->event);
    return yaml_parser_parse(&builder->parser, &builder->event) ? LOKA_OK : explain(builder);
}

static size_t current_line(const builder_t *builder)
{
    return builder->event.start_mark.line + 1;
}

static loka_status_t follow_alias(builder_t *builder, const loka_yaml_t **out)
{
    const char *anchor = (const char *)builder->event.data.alias.anchor;
    size_t line = current_line(builder);
    const loka_yaml_t *node = loka_names_get(&builder->anchors, anchor);
    if (!node)
        return loka_fault_set(builder->fault, line, "no anchor &%s comes before *%s", anchor,
                              anchor);
    if (node == &unfinished)
        return loka_fault_set(builder->fault, line, "the alias *%s contains itself", anchor);
    builder->repeated += node->weight;
    if (builder->repeated > REPEATED_MAX)
        return loka_fault_set(builder->fault, line, "aliases repeat more than %d MiB; use kinds",
                              REPEATED_MAX >> 20);
    *out = node;
    return LOKA_OK;
}

static loka_status_t read_scalar(builder_t *builder, loka_yaml_t *node)
{
    const yaml_event_t *event = &builder->event;
    loka_slice_t text = { event->data.scalar.value, event->data.scalar.length };
    if (!loka_text_is_valid(text))
        return loka_fault_set(builder->fault, node->line, "text must be valid UTF-8 with no NUL");
    node->text = loka_arena_copy(builder->arena, text.data, text.size);
    node->is_plain = event->data.scalar.plain_implicit;
    node->weight += (uint32_t)text.size;
    return LOKA_OK;
}

static bool is_merge(const loka_yaml_item_t *item)
{
    return item->key->is_plain && !strcmp(item->key->text, "<<");
}

/* Puts what `source` has, and `seen` lacks, among the open items. */
static loka_status_t merge(builder_t *builder, loka_names_t *seen, const loka_yaml_t *source,
                           size_t line)
{
    if (source->type != LOKA_YAML_MAP)
        return loka_fault_set(builder->fault, line, "'<<' takes a map, or a list of maps");
    LOKA_EACH (item, *source)
        if (!loka_names_put(seen, item->key->text, (void *)item->key))
            LOKA_PUSH(builder->open, *item);
    return LOKA_OK;
}

static loka_status_t refuse_repeat(builder_t *builder, const loka_yaml_t *key,
                                   const loka_yaml_t *first)
{
    return loka_fault_set(builder->fault, key->line, "duplicate key '%s'; it is also on line %u",
                          key->text, first->line);
}

static loka_status_t settle_many_keys(builder_t *builder, size_t first, loka_names_t *seen)
{
    size_t end = builder->open.count;
    for (size_t i = first; i < end; i++) {
        const loka_yaml_t *key = builder->open.items[i].key;
        const loka_yaml_t *earlier = loka_names_put(seen, key->text, (void *)key);
        if (earlier)
            return refuse_repeat(builder, key, earlier);
    }
    for (size_t i = first; i < end; i++) {
        loka_yaml_item_t item = builder->open.items[i];
        if (!is_merge(&item)) {
            LOKA_PUSH(builder->open, item);
        } else if (item.value->type == LOKA_YAML_LIST) {
            LOKA_EACH (source, *item.value)
                LOKA_TRY(merge(builder, seen, source->value, item.key->line));
        } else {
            LOKA_TRY(merge(builder, seen, item.value, item.key->line));
        }
    }
    size_t count = builder->open.count - end;
    memmove(builder->open.items + first, builder->open.items + end,
            count * sizeof(loka_yaml_item_t));
    builder->open.count = first + count;
    return LOKA_OK;
}

/* Refuses repeated keys among the open items from `first` on, and resolves `<<`. */
static loka_status_t settle_keys(builder_t *builder, size_t first)
{
    const loka_yaml_item_t *items = builder->open.items;
    bool is_simple = builder->open.count - first <= FEW_KEYS;
    for (size_t i = first; is_simple && i < builder->open.count; i++) {
        is_simple = !is_merge(&items[i]);
        for (size_t j = first; j < i; j++)
            if (!strcmp(items[i].key->text, items[j].key->text))
                return refuse_repeat(builder, items[i].key, items[j].key);
    }
    if (is_simple)
        return LOKA_OK;
    loka_names_t seen = { 0 };
    loka_status_t status = settle_many_keys(builder, first, &seen);
    loka_names_free(&seen);
    return status;
}

static loka_status_t read_node(builder_t *builder, size_t depth, const loka_yaml_t **out);

static loka_status_t read_item(builder_t *builder, loka_yaml_t *node, size_t depth)
{
    loka_yaml_item_t item = { 0 };
    if (node->type == LOKA_YAML_MAP) {
        LOKA_TRY(read_node(builder, depth, &item.key));
        if (item.key->type != LOKA_YAML_SCALAR)
            return loka_fault_set(builder->fault, item.key->line,
                                  "a key cannot be a list or a map");
        node->weight += item.key->weight;
        LOKA_TRY(advance(builder));
    }
    LOKA_TRY(read_node(builder, depth, &item.value));
    node->weight += item.value->weight;
    node->height = (uint16_t)MAX(node->height, item.value->height + 1);
    LOKA_PUSH(builder->open, item);
    return LOKA_OK;
}

static loka_status_t read_items(builder_t *builder, loka_yaml_t *node, size_t depth)
{
    size_t first = builder->open.count;
    LOKA_TRY(advance(builder));
    while (builder->event.type != YAML_SEQUENCE_END_EVENT &&
           builder->event.type != YAML_MAPPING_END_EVENT) {
        if (depth < NESTING_MAX)
            LOKA_TRY(read_item(builder, node, depth + 1));
        if (depth + node->height >= NESTING_MAX)
            return loka_fault_set(builder->fault, node->line, "lists and maps are nested too deep");
        LOKA_TRY(advance(builder));
    }
    if (node->type == LOKA_YAML_MAP)
        LOKA_TRY(settle_keys(builder, first));

    node->count = (uint32_t)(builder->open.count - first);
    if (node->count)
        node->items = (void *)loka_arena_copy(builder->arena, builder->open.items + first,
                                              node->count * sizeof(loka_yaml_item_t));
    builder->open.count = first;
    return LOKA_OK;
}

/* From the current event to the node's last. */
static loka_status_t read_node(builder_t *builder, size_t depth, const loka_yaml_t **out)
{
    const yaml_event_t *event = &builder->event;
    if (event->type == YAML_ALIAS_EVENT)
        return follow_alias(builder, out);

    loka_yaml_t *node = LOKA_ARENA_NEW(builder->arena, loka_yaml_t, 1);
    *node = (loka_yaml_t){ .line = (uint32_t)current_line(builder), .weight = NODE_WEIGHT };
    node->type = event->type == YAML_SCALAR_EVENT           ? LOKA_YAML_SCALAR
                 : event->type == YAML_SEQUENCE_START_EVENT ? LOKA_YAML_LIST
                                                            : LOKA_YAML_MAP;
    *out = node;

    /* Events of all three types start with an anchor and a tag. */
    const char *anchor = (const char *)event->data.scalar.anchor;
    const char *tag = (const char *)event->data.scalar.tag;
    if (tag && strcmp(tag, YAML_STR_TAG) != 0)
        return loka_fault_set(
            builder->fault, node->line,
            "the tag '%s' means nothing here; put text that starts with ! in quotes", tag);
    if (anchor) {
        anchor = loka_arena_copy(builder->arena, anchor, strlen(anchor));
        loka_names_put(&builder->anchors, anchor, (void *)&unfinished);
    }
    LOKA_TRY(node->type == LOKA_YAML_SCALAR ? read_scalar(builder, node)
                                            : read_items(builder, node, depth));
    if (anchor)
        loka_names_put(&builder->anchors, anchor, node);
    return LOKA_OK;
}

static loka_status_t read_stream(builder_t *builder, const loka_yaml_t **root)
{
    LOKA_TRY(advance(builder));
    LOKA_TRY(advance(builder));
    while (builder->event.type == YAML_DOCUMENT_START_EVENT) {
        size_t line = current_line(builder);
        const loka_yaml_t *document = NULL;
        LOKA_TRY(advance(builder));
        LOKA_TRY(read_node(builder, 0, &document));
        if (*root && !loka_yaml_is_null(document))
            return loka_fault_set(builder->fault, line,
                                  "a world file holds one document; remove this '---'");
        if (!loka_yaml_is_null(document))
            *root = document;
        LOKA_TRY(advance(builder));
        LOKA_TRY(advance(builder));
    }
    return LOKA_OK;
}

loka_status_t loka_yaml_parse(loka_arena_t *arena, loka_slice_t text, const loka_yaml_t **root,
                              loka_fault_t *fault)
{
    *root = NULL;
    builder_t builder = { .text = text, .arena = arena, .fault = fault };
    yaml_parser_initialize(&builder.parser);
    yaml_parser_set_input_string(&builder.parser, text.size ? text.data : "", text.size);
    loka_status_t status = read_stream(&builder, root);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    loka_names_free(&builder.anchors);
    free(builder.open.items);
    return status;
}

bool loka_yaml_is_null(const loka_yaml_t *node)
{
    return !node || (node->is_plain &&
                     (!*node->text || !strcmp(node->text, "~") || !strcasecmp(node->text, "null")));
}

const loka_yaml_t *loka_yaml_get(const loka_yaml_t *map, const char *key)
{
    for (size_t i = 0; map && map->type == LOKA_YAML_MAP && i < map->count; i++)
        if (!strcmp(map->items[i].key->text, key))
            return map->items[i].value;
    return NULL;
}

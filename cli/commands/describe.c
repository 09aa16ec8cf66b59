/* `loka describe`. */
#include "columns.h"
#include "commands/commands.h"

static void print_heading(loka_value_t entity)
{
    printf("%s", text_of(entity, "name"));
    if (*text_of(entity, "kind"))
        printf(", a %s", text_of(entity, "kind"));
    if (*text_of(entity, "environment"))
        printf(", in %s", text_of(entity, "environment"));
    printf(", on %s%s\n", text_of(entity, "node"),
           loka_value_is_true(loka_value_get(entity, "transient")) ? ", transient" : "");
}

static void add_component(loka_buffer_t *row, loka_value_t component)
{
    long long precedence = loka_value_int(loka_value_get(component, "precedence"), 0);
    loka_buffer_print(row, "%s\t%s", text_of(component, "name"), text_of(component, "source"));
    if (precedence)
        loka_buffer_print(row, "\tprecedence %lld", precedence);
}

static void add_method(loka_buffer_t *row, loka_value_t method)
{
    loka_value_t arguments = loka_value_get(method, "arguments");
    loka_buffer_print(row, "%s", text_of(method, "name"));
    LOKA_EACH (argument, arguments)
        loka_buffer_print(
            row, loka_value_is_true(loka_value_get(*argument, "optional")) ? " [%s:%s]" : " %s:%s",
            text_of(*argument, "name"), text_of(*argument, "type"));
    loka_buffer_print(
        row, "\t%s\t%s\t%s", text_of(method, "component"), text_of(method, "source"),
        loka_value_is_true(loka_value_get(method, "filter")) ? "filter" : text_of(method, "role"));
}

static void add_event(loka_buffer_t *row, loka_value_t event)
{
    loka_buffer_print(row, "%s\t%s\t%s", text_of(event, "name"), text_of(event, "type"),
                      text_of(event, "component"));
}

static void add_connection(loka_buffer_t *row, loka_value_t connection)
{
    loka_buffer_print(row, "%s\t%s", text_of(connection, "to"), text_of(connection, "state"));
    static const char *const counters[] = { "sent", "received", "missed" };
    for (size_t i = 0; i < LOKA_COUNT(counters); i++)
        loka_buffer_print(row, "\t%lld %s",
                          (long long)loka_value_int(loka_value_get(connection, counters[i]), 0),
                          counters[i]);
    loka_value_t map = loka_value_get(connection, "map");
    for (size_t i = 0; i < map.count; i++)
        loka_buffer_print(row, "%s%s=%s", i ? " " : "\t", map.entries[i].key,
                          loka_value_text(map.entries[i].value, ""));
}

static void print_section(const char *title, loka_value_t items,
                          void (*add)(loka_buffer_t *row, loka_value_t item))
{
    columns_t columns = { 0 };
    LOKA_EACH (item, items) {
        loka_buffer_print(&columns.text, "  ");
        add(&columns.text, *item);
        loka_buffer_print(&columns.text, "\n");
    }
    printf("\n%s:%s\n", title, items.count ? "" : " none");
    columns_print(&columns);
}

loka_status_t act_describe(run_t *run)
{
    loka_value_t entity;
    LOKA_TRY(loka_name_check(run_word(run, 0), &run->error));
    LOKA_TRY(run_ask(run, run_word(run, 0), "loka.describe", loka_void(), &entity));
    if (run_option(run, "json")) {
        print_json(entity);
        return LOKA_OK;
    }
    print_heading(entity);
    print_section("Components", loka_value_get(entity, "components"), add_component);
    print_section("Methods, in dispatch order", loka_value_get(entity, "methods"), add_method);
    print_section("Events", loka_value_get(entity, "events"), add_event);
    print_section("Consumes", loka_value_get(entity, "consumes"), add_event);
    print_section("Connections", loka_value_get(entity, "connections"), add_connection);
    return LOKA_OK;
}

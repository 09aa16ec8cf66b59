/* The methods of /naming. */
#include "cluster/methods.h"
#include "cluster/naming_state.h"

enum { WAITING_MAX = 1 << 18 };
static const double table_wait_s = 5;
/* A first table is worth a poll, for its counts of entities, but not the wait for a lost Redis. */
static const double first_table_s = 0.2;

static void wait_for_poll(loka_naming_t *naming, int what, loka_origin_t origin,
                          uint32_t timeout_ms)
{
    LOKA_PUSH(naming->waiters, (waiter_t){ what, origin, naming_poll_soon(naming),
                                           .due_s = naming->now_s + timeout_ms * 1e-3 });
}

static void table(loka_naming_t *naming, const loka_request_t *request, loka_value_t arguments)
{
    waiter_t waiter = { FOR_TABLE, request->origin, .due_s = naming->now_s + table_wait_s,
                        .table = (uint64_t)loka_value_int(loka_value_at(arguments, 0), 0),
                        .catalogue = (uint64_t)loka_value_int(loka_value_at(arguments, 1), 0) };
    if (!waiter.table) {
        waiter.poll = naming_poll_soon(naming);
        waiter.due_s = naming->now_s + first_table_s;
    }
    LOKA_PUSH(naming->waiters, waiter);
    naming->waiters_at_s = 0;
}

static void status(loka_naming_t *naming, const loka_request_t *request, loka_value_t arguments)
{
    (void)arguments;
    wait_for_poll(naming, FOR_STATUS, request->origin, request->timeout_ms);
}

static void settle(loka_naming_t *naming, const loka_request_t *request, loka_value_t arguments)
{
    (void)arguments;
    wait_for_poll(naming, FOR_SETTLING, request->origin, request->timeout_ms);
}

static void pass_on(loka_naming_t *naming, query_t *query, loka_value_t reply)
{
    loka_desk_reply_value(naming->desk, query->origin, reply);
}

static void ask(loka_naming_t *naming, const loka_request_t *request, const char *function,
                loka_value_t arguments, void (*on_reply)(loka_naming_t *, query_t *, loka_value_t))
{
    naming_query(
        naming, function, arguments, (loka_slice_t){ 0 },
        (query_t){ .on_reply = on_reply, .on_fault = naming_bounce, .origin = request->origin });
}

static void list(loka_naming_t *naming, const loka_request_t *request, loka_value_t arguments)
{
    const char *environment = loka_value_text(loka_value_at(arguments, 0), NULL);
    const char *cursor = loka_value_text(loka_value_at(arguments, 1), "0");
    if (!*cursor || strlen(cursor) > 19 || cursor[strspn(cursor, "0123456789")]) {
        loka_desk_reply_error(naming->desk, request->origin, LOKA_BAD_ARGUMENT,
                              "the cursor must be one that `list` gave");
        return;
    }
    ask(naming, request, "list",
        LOKA_MAP_OF({ "environment", loka_text(environment) }, { "cursor", loka_text(cursor) }),
        pass_on);
}

static loka_value_t text_at(loka_value_t list, size_t index)
{
    return loka_text(loka_value_text(loka_value_at(list, index), ""));
}

static void on_fetched(loka_naming_t *naming, query_t *query, loka_value_t packed)
{
    loka_desk_reply(naming->desk, query->origin, LOKA_OK, loka_value_slice(packed));
}

static void fetch(loka_naming_t *naming, const loka_request_t *request, loka_value_t arguments)
{
    ask(naming, request, "fetch",
        LOKA_MAP_OF({ "shelf", text_at(arguments, 0) }, { "key", text_at(arguments, 1) }),
        on_fetched);
}

static void on_read(loka_naming_t *naming, query_t *query, loka_value_t reply)
{
    loka_value_t entries = loka_value_get(reply, "entries");
    LOKA_EACH (entry, entries) {
        loka_value_t *value = (loka_value_t *)&entry->items[1];
        loka_unpack_own(&naming->arena, loka_value_slice(*value), value, NULL);
    }
    pass_on(naming, query, reply);
}

static void read_shelf(loka_naming_t *naming, const loka_request_t *request, loka_value_t arguments)
{
    ask(naming, request, "read",
        LOKA_MAP_OF({ "shelf", text_at(arguments, 0) },
                    { "since", loka_int(loka_value_int(loka_value_at(arguments, 1), 0)) }),
        on_read);
}

static void on_defined(loka_naming_t *naming, query_t *query, loka_value_t reply)
{
    (void)reply;
    wait_for_poll(naming, FOR_SETTLING, query->origin, query->timeout_ms);
}

static void on_define_fault(loka_naming_t *naming, query_t *query)
{
    loka_desk_reply_error(naming->desk, query->origin, LOKA_UNKNOWN,
                          "Redis did not answer; the catalogue may or may not have changed");
}

static void define(loka_naming_t *naming, const loka_request_t *request, loka_value_t arguments)
{
    loka_value_t entries = loka_value_at(arguments, 0);
    bool is_sound = entries.type == LOKA_LIST;
    for (size_t i = 0; is_sound && i < entries.count; i++) {
        loka_value_t entry = entries.items[i], value = loka_value_at(entry, 2);
        is_sound = entry.count == 3 && loka_value_at(entry, 0).type == LOKA_TEXT &&
                   loka_value_at(entry, 1).type == LOKA_TEXT;
        if (!is_sound || value.type == LOKA_VOID)
            continue;
        naming->packed.size = 0;
        loka_pack(&naming->packed, value);
        const char *packed =
            loka_arena_copy(&naming->arena, naming->packed.data, naming->packed.size);
        ((loka_value_t *)entry.items)[2] =
            loka_raw_text((loka_slice_t){ packed, naming->packed.size });
    }
    if (is_sound)
        naming_query(
            naming, "define", entries, (loka_slice_t){ 0 },
            (query_t){ NULL, on_defined, on_define_fault, request->origin, request->timeout_ms });
    else
        loka_desk_reply_error(naming->desk, request->origin, LOKA_BAD_ARGUMENT,
                              "define takes a list of [SHELF, KEY, VALUE]");
}

static void announce(loka_naming_t *naming, const loka_request_t *request, loka_value_t arguments)
{
    loka_value_t details = loka_value_at(arguments, 1);
    if (loka_value_get(details, "slot").type != LOKA_TEXT) {
        loka_desk_reply_error(naming->desk, request->origin, LOKA_BAD_ARGUMENT,
                              "a bridge's details must have a `slot`");
        return;
    }
    naming->packed.size = 0;
    loka_pack(&naming->packed, loka_value_at(arguments, 2));
    naming_query(naming, "announce",
                 LOKA_MAP_OF({ "epoch", loka_int(loka_value_int(loka_value_at(arguments, 0), 0)) },
                             { "kind", loka_text("bridge") }, { "details", details }),
                 loka_buffer_slice(&naming->packed),
                 (query_t){ NULL, pass_on, naming_bounce, request->origin });
}

static void leave(loka_naming_t *naming, const loka_request_t *request, loka_value_t arguments)
{
    ask(naming, request, "leave", loka_int(loka_value_int(loka_value_at(arguments, 0), 0)),
        pass_on);
}

void naming_take_call(void *context, const loka_request_t *request)
{
    static const struct {
        const char *name;
        void (*serve)(loka_naming_t *naming, const loka_request_t *request, loka_value_t arguments);
        loka_role_t role;
    } methods[] = {
        { "find", naming_find, LOKA_ADMIN },  { "table", table, LOKA_ADMIN },
        { "announce", announce, LOKA_ADMIN }, { "leave", leave, LOKA_ADMIN },
        { "status", status, LOKA_ADMIN },     { "list", list, LOKA_BUILDER },
        { "define", define, LOKA_ADMIN },     { "settle", settle, LOKA_ADMIN },
        { "fetch", fetch, LOKA_ADMIN },       { "read", read_shelf, LOKA_ADMIN },
    };
    loka_naming_t *naming = context;
    const char *name = request->method.text;
    size_t i = 0;
    while (i < LOKA_COUNT(methods) && strcmp(methods[i].name, name) != 0)
        i++;
    loka_error_t error;
    loka_value_t arguments;
    loka_role_t needed = i < LOKA_COUNT(methods) ? methods[i].role : 0;
    if (loka_request_admit(request, "naming", needed, &naming->arena, &arguments, &error) !=
        LOKA_OK)
        loka_desk_reply_error(naming->desk, request->origin, error.status, "%s", error.message);
    else if (naming->is_leaving || naming->query_count + naming->waiters.count >= WAITING_MAX)
        naming_bounce(naming, &(query_t){ .origin = request->origin });
    else if (needed)
        methods[i].serve(naming, request, arguments);
}

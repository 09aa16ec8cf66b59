#include "world/connections.h"

#include "base/status.h"
#include "entity/wiring.h"
#include "value/check.h"
#include "world/literal.h"
#include "world/plan.h"

enum { A, B, MAP, BACK, PARTS };

static const char *key_of(loka_arena_t *arena, const char *a, const char *b)
{
    return loka_arena_format(arena, "%s/%s", strcmp(a, b) < 0 ? a : b, strcmp(a, b) < 0 ? b : a);
}

/* ---- Reading ---- */

typedef struct {
    loka_value_t parts[PARTS];
    size_t lines[2]; /* Where each direction was given; 0 when it was not. */
} pair_t;

typedef struct {
    loka_face_t face;
    size_t connections;
} module_t;

typedef struct {
    loka_reader_t *reader;
    loka_names_t pairs, modules;
} reading_t;

static module_t *module_of(reading_t *reading, const loka_world_entity_t *entity)
{
    module_t *module = loka_names_get(&reading->modules, entity->name);
    if (module)
        return module;
    loka_world_t *world = reading->reader->world;
    module = LOKA_ARENA_NEW(&world->arena, module_t, 1);
    *module = (module_t){ 0 };
    loka_names_put(&reading->modules, entity->name, module);

    const loka_world_entity_t *home = loka_names_get(
        &world->by_name, loka_value_text(loka_value_get(entity->description, "in"), ""));
    loka_value_t lender = home ? home->description : loka_void();
    /* A later layer hides the same component in an earlier one. */
    const loka_value_t layers[] = { loka_value_get(lender, "imbue"),
                                    loka_value_get(entity->description, "components"),
                                    loka_value_get(lender, "enforce") };
    loka_value_t components = loka_void();
    for (size_t i = 0; i < LOKA_COUNT(layers); i++)
        for (size_t j = 0; j < layers[i].count; j++)
            components = loka_value_with(&world->arena, components, layers[i].entries[j].key,
                                         layers[i].entries[j].value);
    loka_face_add_described(&world->arena, &module->face, world->library, components);
    return module;
}

static loka_status_t read_map(loka_reader_t *reader, const loka_yaml_t *node, loka_value_t *out)
{
    LOKA_TRY(loka_read_map(reader, node, "a connection's renaming"));
    loka_entry_t *entries = LOKA_ARENA_NEW(&reader->world->arena, loka_entry_t, node->count);
    for (size_t i = 0; i < node->count; i++) {
        entries[i].key = node->items[i].key->text;
        LOKA_TRY(loka_yaml_value(&reader->world->arena, node->items[i].value, LOKA_TEXT,
                                 &entries[i].value, &reader->fault));
    }
    *out = loka_map(entries, node->count);
    reader->fault.line = node->line;
    return loka_map_of_events_check(*out, &reader->fault.error);
}

static pair_t *pair_of(reading_t *reading, loka_world_entity_t *const ends[2])
{
    loka_world_t *world = reading->reader->world;
    const char *key = key_of(&world->arena, ends[0]->name, ends[1]->name);
    pair_t *pair = loka_names_get(&reading->pairs, key);
    if (pair)
        return pair;
    size_t first = strcmp(ends[0]->name, ends[1]->name) > 0;
    pair = LOKA_ARENA_NEW(&world->arena, pair_t, 1);
    *pair = (pair_t){ { loka_text(ends[first]->name), loka_text(ends[!first]->name),
                        loka_map(NULL, 0), loka_map(NULL, 0) } };
    loka_names_put(&reading->pairs, key, pair);
    LOKA_PUSH(world->connections, (loka_entry_t){ key, loka_list(pair->parts, PARTS) });
    module_of(reading, ends[0])->connections++;
    module_of(reading, ends[1])->connections++;
    return pair;
}

static loka_status_t read_connection(reading_t *reading, const loka_yaml_t *node)
{
    loka_reader_t *reader = reading->reader;
    if (node->type != LOKA_YAML_LIST || node->count < 2 || node->count > 3)
        return loka_fault_set(&reader->fault, node->line,
                              "a connection is written [A, B], or [A, B, {OUT: IN}]");
    loka_world_entity_t *ends[2];
    for (size_t i = 0; i < 2; i++)
        LOKA_TRY(loka_read_reference(reader, node->items[i].value, &reader->world->by_name,
                                     "entity", (void **)&ends[i]));
    if (ends[0] == ends[1])
        return loka_fault_set(&reader->fault, node->line,
                              "'%s' hears its own events without a connection", ends[0]->name);
    pair_t *pair = pair_of(reading, ends);
    size_t from = strcmp(ends[0]->name, ends[1]->name) > 0;
    if (pair->lines[from])
        return loka_fault_set(&reader->fault, node->line, "this connection is also on line %zu",
                              pair->lines[from]);
    pair->lines[from] = node->line;
    for (size_t i = 0; i < 2; i++)
        if (module_of(reading, ends[i])->connections > LOKA_CONNECTIONS_MAX)
            return loka_fault_set(&reader->fault, node->line, "'%s' can have %d connections",
                                  ends[i]->name, LOKA_CONNECTIONS_MAX);
    return node->count == 3 ? read_map(reader, node->items[2].value, &pair->parts[MAP + from])
                            : LOKA_OK;
}

static loka_status_t check_types(reading_t *reading, const pair_t *pair)
{
    loka_end_t ends[2];
    for (size_t i = 0; i < 2; i++) {
        const module_t *module = loka_names_get(&reading->modules, pair->parts[i].text);
        ends[i] = (loka_end_t){ pair->parts[i].text, module->face, pair->parts[MAP + i] };
    }
    loka_fault_t *fault = &reading->reader->fault;
    fault->line = pair->lines[0] ? pair->lines[0] : pair->lines[1];
    return loka_ends_check(&ends[0], &ends[1], &fault->error);
}

void loka_read_connections(loka_reader_t *reader, const loka_yaml_t *section)
{
    if (loka_yaml_is_null(section))
        return;
    if (section->type != LOKA_YAML_LIST) {
        loka_reader_note(reader, loka_fault_set(&reader->fault, section->line,
                                                "connections must be a list of [A, B]"));
        return;
    }
    reading_t reading = { reader };
    for (size_t i = 0; i < section->count && loka_reader_note(reader, LOKA_OK); i++)
        loka_reader_note(reader, read_connection(&reading, section->items[i].value));
    bool are_read = !reader->fault_count;
    for (size_t i = 0; are_read && i < reader->world->connections.count; i++) {
        const pair_t *pair =
            loka_names_get(&reading.pairs, reader->world->connections.items[i].key);
        loka_reader_note(reader, check_types(&reading, pair));
    }
    loka_names_free(&reading.pairs);
    loka_names_free(&reading.modules);
}

/* ---- Changing a cluster ---- */

static const char *end_of(const loka_entry_t *connection, size_t end)
{
    return loka_value_text(loka_value_at(connection->value, end), "");
}

static loka_errand_t connecting(const loka_entry_t *connection)
{
    return (loka_errand_t){ end_of(connection, A), "loka.connect",
                            loka_list(connection->value.items + B, connection->value.count - B),
                            (void *)connection };
}

static loka_errand_t disconnecting(const loka_remote_t *remote, const char *name, const char *other)
{
    return (loka_errand_t){ name, "loka.disconnect",
                            loka_remote_argument(remote, loka_text(other)) };
}

static loka_value_t connections_of(const loka_world_t *world)
{
    return loka_map(world->connections.items, world->connections.count);
}

static loka_names_t index_of(loka_value_t connections)
{
    loka_names_t index = { 0 };
    for (size_t i = 0; i < connections.count; i++)
        loka_names_put(&index, connections.entries[i].key, (void *)&connections.entries[i]);
    return index;
}

/* Runs them and frees them. With `done`, adds what the shelf is to say of those that went well. */
static loka_status_t run(const loka_remote_t *remote, loka_errands_t *errands, loka_tally_t *tally,
                         loka_definitions_t *done)
{
    loka_status_t status = loka_remote_run(remote, errands);
    for (size_t i = 0; status == LOKA_OK && i < errands->count; i++) {
        const loka_errand_t *errand = &errands->items[i];
        const loka_entry_t *connection = errand->owner;
        /* An end that someone destroyed stays so, and its connection waits for a later apply. */
        if (errand->status != LOKA_OK && (connection || errand->status != LOKA_NO_ENTITY))
            loka_tally_note(tally, NULL, NULL, "cannot %s '%s' and '%s': %s",
                            connection ? "connect" : "disconnect", errand->name,
                            errand->arguments.items[0].text, loka_value_text(errand->result, ""));
        tally->failed += errand->status != LOKA_OK && errand->status != LOKA_NO_ENTITY;
        if (errand->status != LOKA_OK || !connection || !done)
            continue;
        tally->connected++;
        LOKA_PUSH(*done, (loka_definition_t){ "connection", connection->key, connection->value });
    }
    free(errands->items);
    *errands = (loka_errands_t){ 0 };
    return status;
}

static loka_status_t define(const loka_remote_t *remote, loka_status_t status,
                            loka_definitions_t *definitions)
{
    if (status == LOKA_OK)
        return loka_remote_define(remote, definitions);
    free(definitions->items);
    return status;
}

/* An entry with no maps says that the connection may or may not have been made or undone. */
static loka_definition_t in_doubt(const loka_entry_t *connection)
{
    return (loka_definition_t){ "connection", connection->key,
                                loka_list(connection->value.items, MAP) };
}

loka_status_t loka_connections_withdraw(const loka_world_t *world, const loka_remote_t *remote,
                                        loka_tally_t *tally)
{
    loka_value_t shelf;
    LOKA_TRY(loka_remote_read(remote, "connection", &shelf));
    loka_names_t wanted = index_of(connections_of(world));
    loka_errands_t errands = { 0 };
    loka_definitions_t doubts = { 0 }, removals = { 0 };
    for (size_t i = 0; i < shelf.count; i++) {
        const loka_entry_t *old = &shelf.entries[i];
        if (loka_names_get(&wanted, old->key) || old->value.count < MAP)
            continue;
        /* Either end may have been destroyed. */
        LOKA_PUSH(errands, disconnecting(remote, end_of(old, A), end_of(old, B)));
        LOKA_PUSH(errands, disconnecting(remote, end_of(old, B), end_of(old, A)));
        LOKA_PUSH(doubts, in_doubt(old));
        LOKA_PUSH(removals, (loka_definition_t){ "connection", old->key });
    }
    loka_names_free(&wanted);
    size_t failed = tally->failed;
    loka_status_t status = loka_remote_define(remote, &doubts);
    if (status == LOKA_OK)
        status = run(remote, &errands, tally, NULL);
    free(errands.items);
    removals.count = status == LOKA_OK && tally->failed == failed ? removals.count : 0;
    tally->disconnected += removals.count;
    return define(remote, status, &removals);
}

loka_status_t loka_connections_apply(const loka_world_t *world, const loka_remote_t *remote,
                                     loka_tally_t *tally)
{
    loka_value_t shelf;
    LOKA_TRY(loka_remote_read(remote, "connection", &shelf));
    loka_names_t applied = index_of(shelf);
    loka_errands_t errands = { 0 };
    loka_definitions_t definitions = { 0 };
    LOKA_EACH (connection, world->connections) {
        const loka_entry_t *old = loka_names_get(&applied, connection->key);
        if (old && loka_value_equal(old->value, connection->value))
            continue;
        LOKA_PUSH(errands, connecting(connection));
        LOKA_PUSH(definitions, in_doubt(connection));
    }
    loka_names_free(&applied);
    loka_status_t status = loka_remote_define(remote, &definitions);
    if (status == LOKA_OK)
        status = run(remote, &errands, tally, &definitions);
    free(errands.items);
    return define(remote, status, &definitions);
}

static loka_status_t gather(const loka_rewiring_t *rewiring, loka_value_t *connections)
{
    if (!rewiring->world)
        return loka_remote_read(rewiring->remote, "connection", connections);
    *connections = connections_of(rewiring->world);
    return LOKA_OK;
}

loka_status_t loka_connections_clear(const loka_rewiring_t *rewiring)
{
    const loka_remote_t *remote = rewiring->remote;
    loka_value_t connections;
    LOKA_TRY(gather(rewiring, &connections));
    loka_errands_t questions = { 0 }, errands = { 0 };
    const char *name;
    LOKA_NAMES_EACH (name, rewiring->members)
        LOKA_PUSH(questions, (loka_errand_t){ name, "loka.connections" });
    loka_status_t status = loka_remote_run(remote, &questions);

    loka_names_t wanted = index_of(connections);
    LOKA_EACH (question, questions) {
        for (size_t i = 0; question->status == LOKA_OK && i < question->result.count; i++) {
            loka_value_t found = loka_value_at(question->result, i);
            const char *other = loka_value_text(loka_value_get(found, "to"), "");
            if (!loka_value_is_true(loka_value_get(found, "transient")) &&
                !loka_names_get(&wanted, key_of(remote->arena, question->name, other)))
                LOKA_PUSH(errands, disconnecting(remote, question->name, other));
        }
    }
    loka_names_free(&wanted);
    free(questions.items);
    if (status == LOKA_OK)
        status = run(remote, &errands, rewiring->tally, NULL);
    free(errands.items);
    return status;
}

loka_status_t loka_connections_restore(const loka_rewiring_t *rewiring)
{
    loka_value_t connections;
    LOKA_TRY(gather(rewiring, &connections));
    loka_errands_t errands = { 0 };
    for (size_t i = 0; i < connections.count; i++) {
        const loka_entry_t *connection = &connections.entries[i];
        if (connection->value.count == PARTS &&
            (loka_names_get(rewiring->members, end_of(connection, A)) ||
             loka_names_get(rewiring->members, end_of(connection, B))))
            LOKA_PUSH(errands, connecting(connection));
    }
    return run(rewiring->remote, &errands, rewiring->tally, NULL);
}

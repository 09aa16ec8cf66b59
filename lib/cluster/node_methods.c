/* The methods of /nodes and /node-N. */
#include "cluster/methods.h"
#include "cluster/node_state.h"

enum { BIRTHS_MAX = 1 << 18, MARK_MAX = 1 << 16 };

static void reply(loka_node_t *node, loka_origin_t origin, loka_value_t value)
{
    loka_buffer_t packed = { 0 };
    loka_pack(&packed, value);
    node_reply(node, origin, LOKA_OK, loka_buffer_slice(&packed), 0);
    loka_buffer_free(&packed);
}

static loka_entity_t *restore(loka_node_t *node, loka_value_t description, loka_error_t *error)
{
    loka_entity_t *entity = loka_entity_restore(
        node->realm, loka_value_slice(loka_value_get(description, "record")), error);
    if (!entity || !strcmp(entity->name, loka_value_text(loka_value_get(description, "name"), "")))
        return entity;
    loka_error_set(error, LOKA_BAD_ARGUMENT, "the record is %s's", entity->name);
    loka_entity_free(node->realm, entity);
    return NULL;
}

/* An environment may produce events in its first turn, before the catalogue has it. */
static void link_new_environment(loka_node_t *node, loka_value_t description)
{
    const char *name = loka_value_text(loka_value_get(description, "name"), "");
    if (node->taps.all.count && loka_value_is_true(loka_value_get(description, "environment")) &&
        loka_name_check(name, NULL) == LOKA_OK)
        node_link_stream(node, loka_realm_meet_environment(node->realm, name));
}

/* The entity is made at once, but stays out of reach until Redis has given it the name. */
static void create(loka_node_t *node, const loka_request_t *request, loka_value_t arguments)
{
    loka_value_t description = loka_value_at(arguments, 0);
    bool is_restored = loka_value_get(description, "record").type != LOKA_VOID;
    loka_error_t error;
    loka_entity_t *entity = NULL;
    link_new_environment(node, description);
    if (description.type != LOKA_MAP)
        loka_error_set(&error, LOKA_BAD_ARGUMENT, "create takes a description, which is a map");
    else if (request->role < LOKA_ADMIN && (is_restored || loka_value_get(description, "in").count))
        loka_error_set(&error, LOKA_FORBIDDEN, "call the environment's own `create`");
    else if (node->ledger.errands.births.count >= BIRTHS_MAX)
        loka_error_set(&error, LOKA_BUSY, "the node has too many entities waiting to be created");
    else if (node->wants_to_leave)
        loka_error_set(&error, LOKA_MOVED, "the node is leaving");
    else
        entity = is_restored ? restore(node, description, &error)
                             : loka_entity_create(node->realm, description, &error);
    if (!entity) {
        node_reply_error(node, request->origin, error.status, "%s", error.message);
        return;
    }
    entity->is_paused = true;
    LOKA_PUSH(node->ledger.errands.births, (birth_t){ entity, request->origin, is_restored });
    node_want_commit(node);
}

typedef struct {
    loka_node_t *node;
    loka_origin_t origin;
} settling_t;

static void on_settled(void *context, loka_value_t result, const loka_error_t *error)
{
    settling_t *settling = context;
    if (settling->node->phase != ENDED && error)
        node_reply_error(settling->node, settling->origin, LOKA_UNKNOWN,
                         "the environment exists, but not every node has heard: %s",
                         error->message);
    else if (settling->node->phase != ENDED)
        reply(settling->node, settling->origin, result);
    settling->node->asking--;
    free(settling);
}

void node_finish_birth(loka_node_t *node, birth_t birth, uint64_t id)
{
    loka_entity_t *entity = birth.entity;
    if (!id) {
        node_reply_error(node, birth.origin, LOKA_NAME_IN_USE, "the name '%s' is in use",
                         entity->name);
        loka_entity_free(node->realm, entity);
        return;
    }
    bool is_environment = entity->is_environment;
    node_admit(node, entity, id, resident_of(entity)->server, id);
    if (node->taps.pose_filters)
        node_tap_pose(node, entity);
    if (birth.is_restored)
        loka_entity_resume(node->realm, entity);
    if (!is_environment) {
        node_reply(node, birth.origin, LOKA_OK, (loka_slice_t){ 0 }, 0);
        return;
    }
    /* So that its members can be created on any node as soon as the caller hears. */
    settling_t settling = { node, birth.origin };
    node->asking++;
    loka_courier_ask(node->courier, "/naming", "settle", loka_void(), LOKA_DEFAULT_TIMEOUT_S,
                     on_settled, loka_heap_copy(&settling, sizeof settling));
}

static void components(loka_node_t *node, const loka_request_t *request, loka_value_t arguments)
{
    (void)arguments;
    reply(node, request->origin, loka_realm_describe_components(node->realm, &node->arena));
}

static void snapshot(loka_node_t *node, const loka_request_t *request, loka_value_t arguments)
{
    node_send_snapshot(node, request, loka_value_text(loka_value_at(arguments, 0), ""));
}

static void answer(loka_node_t *node, const loka_request_t *request, loka_value_t arguments)
{
    loka_ticket_t ticket = loka_value_int(loka_value_at(arguments, 0), 0);
    if (loka_ticket_epoch(ticket) == node->epoch)
        node_answer(node, (uint64_t)ticket,
                    (loka_status_t)loka_value_int(loka_value_at(arguments, 1), LOKA_FAILED),
                    loka_value_slice(loka_value_at(arguments, 2)));
    reply(node, request->origin, loka_void());
}

static void mark(loka_node_t *node, const loka_request_t *request, loka_value_t arguments)
{
    loka_value_t text = loka_value_at(arguments, 0);
    if (text.type != LOKA_TEXT || !text.count || text.count > MARK_MAX) {
        node_reply_error(node, request->origin, LOKA_BAD_ARGUMENT,
                         "a marker is text of 1 to %d bytes", MARK_MAX);
        return;
    }
    node_tap_mark(node, text);
    reply(node, request->origin, loka_void());
}

static void drain(loka_node_t *node, const loka_request_t *request, loka_value_t arguments)
{
    (void)arguments;
    if (request->origin.link)
        LOKA_PUSH(node->drainers, request->origin);
    loka_node_leave(node);
}

void node_serve(loka_node_t *node, const loka_request_t *request)
{
    static const struct {
        const char *name;
        loka_role_t role;
        void (*serve)(loka_node_t *node, const loka_request_t *request, loka_value_t arguments);
    } methods[] = {
        { "create", LOKA_BUILDER, create },   { "components", LOKA_BUILDER, components },
        { "snapshot", LOKA_ADMIN, snapshot }, { "answer", LOKA_ADMIN, answer },
        { "drain", LOKA_ADMIN, drain },       { "mark", LOKA_BUILDER, mark },
    };
    const char *name = request->method.text;
    size_t i = 0;
    while (i < LOKA_COUNT(methods) && strcmp(methods[i].name, name) != 0)
        i++;
    loka_error_t error;
    loka_value_t arguments;
    loka_role_t needed = i < LOKA_COUNT(methods) ? methods[i].role : 0;
    if (loka_request_admit(request, "a node", needed, &node->arena, &arguments, &error) != LOKA_OK)
        node_reply_error(node, request->origin, error.status, "%s", error.message);
    else if (needed)
        methods[i].serve(node, request, arguments);
}

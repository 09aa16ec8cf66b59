#include "members.h"

#include "delivery/table.h"

loka_value_t members_of_kind(loka_arena_t *arena, loka_value_t status, const char *kind)
{
    loka_value_t members = loka_value_get(status, "members");
    loka_value_t *found = LOKA_ARENA_NEW(arena, loka_value_t, members.count);
    size_t count = 0;
    LOKA_EACH (member, members)
        if (!strcmp(text_of(*member, "kind"), kind) &&
            strcmp(text_of(*member, "state"), "dead") != 0)
            found[count++] = *member;
    return loka_list(found, count);
}

loka_status_t members_find_node(run_t *run, const char *name, loka_value_t *node)
{
    loka_value_t status;
    LOKA_TRY(run_ask(run, "/naming", "status", loka_void(), &status));
    loka_value_t nodes = members_of_kind(&run->arena, status, "node");
    const char *ids = "";
    LOKA_EACH (candidate, nodes) {
        *node = *candidate;
        if (!strcmp(text_of(*node, "id"), name) || !strcmp(text_of(*node, "slot"), name))
            return LOKA_OK;
        ids = loka_arena_format(&run->arena, "%s%s%s", ids, *ids ? ", " : "; the nodes are ",
                                text_of(*node, "id"));
    }
    return run_fail(run, "there is no node '%s'%s", name, ids);
}

const char *members_url(loka_arena_t *arena, loka_value_t status)
{
    loka_value_t bridge = loka_value_at(members_of_kind(arena, status, "bridge"), 0);
    return loka_value_text(loka_value_get(bridge, "url"), NULL);
}

bool members_are_balanced(loka_arena_t *arena, loka_value_t status, size_t node_count)
{
    loka_value_t nodes = members_of_kind(arena, status, "node");
    LOKA_EACH (node, nodes)
        if (loka_value_int(loka_value_get(*node, "virtual_servers"), 0) <
            (int64_t)(LOKA_SERVERS / node_count))
            return false;
    return nodes.count == node_count && loka_value_is_true(loka_value_get(status, "ready"));
}

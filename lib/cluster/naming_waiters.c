/* The answers that come from polls: the table, the status, and that every node has followed. */
#include "cluster/naming_state.h"

static const double look_again_s = 0.25;

static loka_value_t report_of(const loka_naming_t *naming, uint32_t epoch)
{
    const lease_t *lease = loka_map_get(&naming->leases, epoch);
    return lease ? lease->report : loka_void();
}

/* Each member's details, with its last report, its id and its count of servers. */
static loka_value_t describe_members(loka_naming_t *naming)
{
    loka_arena_t *arena = &naming->arena;
    loka_value_t stored = loka_value_get(naming->table_value, "members");
    loka_value_t *members = LOKA_ARENA_NEW(arena, loka_value_t, stored.count);
    for (size_t i = 0; i < stored.count; i++) {
        const loka_member_t *member = &naming->table->members.items[i];
        loka_value_t report = report_of(naming, member->epoch), details = stored.items[i];
        const char *id =
            loka_arena_format(arena, "%s-%u", loka_member_kind_name(member->kind), member->epoch);
        loka_value_t value = loka_value_with(arena, report, "id", loka_text(id));
        for (size_t j = 0; j < details.count; j++)
            value = loka_value_with(arena, value, details.entries[j].key, details.entries[j].value);
        members[i] = loka_value_with(arena, value, "virtual_servers", loka_int(member->servers));
    }
    return loka_list(members, stored.count);
}

static bool is_ready(const loka_naming_t *naming)
{
    bool is_ready = naming->table->is_whole;
    LOKA_EACH (member, naming->table->members)
        if (member->kind == LOKA_NODE)
            is_ready &=
                member->servers == loka_table_share(naming->table, member->epoch) &&
                member->servers ==
                    loka_value_int(loka_value_get(report_of(naming, member->epoch), "loaded"), -1);
    return is_ready;
}

/* A node that has not reported yet reads the catalogue before it serves. */
static bool has_settled(const loka_naming_t *naming, uint64_t version)
{
    LOKA_EACH (member, naming->table->members) {
        loka_value_t followed = loka_value_get(report_of(naming, member->epoch), "catalogue");
        if (member->kind == LOKA_NODE && (uint64_t)loka_value_int(followed, INT64_MAX) < version)
            return false;
    }
    return true;
}

static bool give_table(loka_naming_t *naming, const waiter_t *waiter, bool is_fresh, bool is_due)
{
    bool is_newer = naming->table && naming->table->version > waiter->table;
    if (!is_due && !(is_fresh && (is_newer || naming->catalogue > waiter->catalogue)))
        return false;
    loka_value_t table = is_newer ? loka_value_with(&naming->arena, naming->table_value, "members",
                                                    describe_members(naming))
                                  : loka_void();
    loka_desk_reply_value(
        naming->desk, waiter->origin,
        LOKA_MAP_OF({ "catalogue", loka_int((int64_t)naming->catalogue) }, { "table", table }));
    return true;
}

static bool serve(loka_naming_t *naming, waiter_t *waiter)
{
    bool is_fresh = naming->table && naming->last_poll >= waiter->poll;
    bool is_due = naming->now_s >= waiter->due_s;
    if (waiter->what == FOR_TABLE)
        return give_table(naming, waiter, is_fresh, is_due);
    if (!is_fresh)
        return is_due;
    if (waiter->what == FOR_STATUS) {
        loka_value_t members = describe_members(naming);
        loka_desk_reply_value(naming->desk, waiter->origin,
                              LOKA_MAP_OF({ "version", loka_int((int64_t)naming->table->version) },
                                          { "ready", loka_bool(is_ready(naming)) },
                                          { "members", members }));
        return true;
    }
    if (!waiter->knows_catalogue)
        waiter->catalogue = naming->catalogue;
    waiter->knows_catalogue = true;
    if (!has_settled(naming, waiter->catalogue))
        return is_due;
    loka_desk_reply_value(naming->desk, waiter->origin, loka_void());
    return true;
}

void naming_serve_waiters(loka_naming_t *naming)
{
    naming->waiters_at_s = naming->now_s + look_again_s;
    size_t kept = 0;
    LOKA_EACH (waiter, naming->waiters)
        if (!serve(naming, waiter))
            naming->waiters.items[kept++] = *waiter;
    naming->waiters.count = kept;
}

/* Membership: polls the leases, declares the silent dead, and hands on what dead nodes had. */
#include "cluster/naming_state.h"

#include <math.h>

static const double poll_every_s = 0.1, announce_every_s = 0.5;
static const double settle_poll_s = 0.002; /* While a caller waits for the nodes to follow. */

uint64_t naming_poll_soon(loka_naming_t *naming)
{
    naming->poll_at_s = 0;
    return naming->polls_begun + 1;
}

static void on_changed(loka_naming_t *naming, query_t *query, loka_value_t reply)
{
    (void)query;
    (void)reply;
    naming_poll_soon(naming);
}

static void on_recovery_fault(loka_naming_t *naming, query_t *query)
{
    (void)query;
    naming->is_recovering = false;
}

static void on_recovery_step(loka_naming_t *naming, query_t *query, loka_value_t reply)
{
    naming->is_recovering = false;
    on_changed(naming, query, reply);
}

static void recover_dead(loka_naming_t *naming)
{
    LOKA_EACH (member, naming->table->members) {
        if (member->state != LOKA_DEAD || naming->is_recovering)
            continue;
        naming->is_recovering = true;
        naming_query(naming, "recover", loka_int(member->epoch), (loka_slice_t){ 0 },
                     (query_t){ .on_reply = on_recovery_step, .on_fault = on_recovery_fault });
    }
}

static void fence(loka_naming_t *naming, lease_t *lease)
{
    const loka_member_t *member = loka_table_member(naming->table, lease->epoch);
    loka_log_line(LOKA_LOG_WARNING, "%s-%u has not renewed its lease for %.1f s, so it is dead",
                  member ? loka_member_kind_name(member->kind) : "member", lease->epoch,
                  lease->silent_s);
    naming_query(
        naming, "fence",
        LOKA_MAP_OF({ "epoch", loka_int(lease->epoch) }, { "lease", loka_int(lease->count) }),
        (loka_slice_t){ 0 }, (query_t){ .on_reply = on_changed });
}

static void take_lease(loka_naming_t *naming, loka_value_t row, double watched_s)
{
    uint32_t epoch = (uint32_t)loka_value_int(loka_value_at(row, 0), 0);
    int64_t count = loka_value_int(loka_value_at(row, 1), 0);
    lease_t *lease = loka_map_get(&naming->leases, epoch);
    if (!lease) {
        lease = LOKA_NEW(lease_t);
        *lease = (lease_t){ epoch, -1 };
        loka_map_put(&naming->leases, epoch, lease);
    }
    lease->poll = naming->last_poll;
    lease->silent_s = count == lease->count ? lease->silent_s + watched_s : 0;
    if (count != lease->count) {
        loka_value_t report;
        loka_unpack(&naming->arena, loka_value_slice(loka_value_at(row, 2)), &report, NULL);
        loka_value_free(&lease->report);
        lease->report = loka_value_copy(report);
    }
    lease->count = count;
    if (lease->silent_s >= naming->options.lease_s && !naming->is_leaving)
        fence(naming, lease);
}

static void free_lease(lease_t *lease)
{
    loka_value_free(&lease->report);
    free(lease);
}

static void on_poll_fault(loka_naming_t *naming, query_t *query)
{
    (void)query;
    naming->is_polling = false;
    naming->poll_at_s = naming->now_s + poll_every_s;
    /* What kept this poll from Redis may keep the others from it a little longer. */
    lease_t *lease;
    LOKA_MAP_EACH (lease, &naming->leases)
        lease->silent_s = 0;
}

static void on_polled(loka_naming_t *naming, query_t *query, loka_value_t reply)
{
    (void)query;
    naming->is_polling = false;
    naming->last_poll = naming->polls_begun;
    naming->catalogue = (uint64_t)loka_value_int(loka_value_get(reply, "catalogue"), 0);
    loka_table_t *table = loka_table_new(loka_value_get(reply, "table"));
    if (table) {
        loka_table_destroy(&naming->table);
        loka_value_free(&naming->table_value);
        naming->table = table;
        naming->table_value = loka_value_copy(loka_value_get(reply, "table"));
    }
    if (!naming->table)
        return;

    double watched_s = fmin(naming->now_s - naming->polled_at_s, 2 * poll_every_s);
    naming->polled_at_s = naming->now_s;
    loka_value_t rows = loka_value_get(reply, "members");
    LOKA_EACH (row, rows)
        take_lease(naming, *row, watched_s);
    lease_t **leases = loka_map_list(&naming->leases);
    for (lease_t **lease = leases; *lease; lease++)
        if ((*lease)->poll != naming->last_poll)
            free_lease(loka_map_remove(&naming->leases, (*lease)->epoch));
    free(leases);

    if (!naming->is_leaving)
        recover_dead(naming);
    naming_serve_waiters(naming);
    LOKA_EACH (waiter, naming->waiters)
        if (waiter->what == FOR_SETTLING)
            naming->poll_at_s = fmin(naming->poll_at_s, naming->now_s + settle_poll_s);
}

static void on_announce_fault(loka_naming_t *naming, query_t *query)
{
    (void)query;
    naming->is_announcing = false;
}

static void on_announced(loka_naming_t *naming, query_t *query, loka_value_t reply)
{
    uint32_t epoch = (uint32_t)loka_value_int(reply, 0);
    naming->is_announcing = false;
    if (epoch == naming->epoch)
        return;
    naming->epoch = epoch;
    loka_log_line(LOKA_LOG_INFO, "joined as naming-%u", epoch);
    on_changed(naming, query, reply);
}

static void announce(loka_naming_t *naming)
{
    naming->is_announcing = true;
    naming->announce_at_s = naming->now_s + (naming->epoch ? announce_every_s : poll_every_s);
    naming->packed.size = 0;
    loka_pack(&naming->packed,
              LOKA_MAP_OF({ "cached", loka_int((int64_t)naming->addresses.map.count) }));
    naming_query(naming, "announce",
                 LOKA_MAP_OF({ "epoch", loka_int(naming->epoch) }, { "kind", loka_text("naming") },
                             { "details", naming->options.details }),
                 loka_buffer_slice(&naming->packed),
                 (query_t){ .on_reply = on_announced, .on_fault = on_announce_fault });
}

double naming_run_members(loka_naming_t *naming)
{
    if (!naming->is_announcing && naming->now_s >= naming->announce_at_s)
        announce(naming);
    if (naming->epoch && !naming->is_polling && naming->now_s >= naming->poll_at_s) {
        naming->is_polling = true;
        naming->polls_begun++;
        naming->poll_at_s = naming->now_s + poll_every_s;
        naming_query(naming, "poll", loka_int(naming->table ? (int64_t)naming->table->version : 0),
                     (loka_slice_t){ 0 },
                     (query_t){ .on_reply = on_polled, .on_fault = on_poll_fault });
    }
    /* While Redis is away, no poll comes to end the waits that are overdue. */
    if (naming->now_s >= naming->waiters_at_s)
        naming_serve_waiters(naming);
    return fmin(naming->waiters_at_s,
                fmin(naming->is_announcing ? INFINITY : naming->announce_at_s,
                     naming->is_polling || !naming->epoch ? INFINITY : naming->poll_at_s));
}

void naming_free_members(loka_naming_t *naming)
{
    lease_t *lease;
    LOKA_MAP_EACH (lease, &naming->leases)
        free_lease(lease);
    loka_map_free(&naming->leases);
    loka_table_destroy(&naming->table);
    loka_value_free(&naming->table_value);
}

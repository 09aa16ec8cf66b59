#include "scope.h"

#include "value/pack.h"

enum { NEIGHBOURS_MAX = 64 };

typedef LOKA_ARRAY(watch_t *) watches_t;

struct scope {
    feeds_t *feeds;
    watch_t *home;
    watches_t neighbours;
    loka_buffer_t space; /* The attributes that `neighbours` was read from. */
};

scope_t *scope_new(feeds_t *feeds, const char *environment)
{
    scope_t *scope = LOKA_NEW(scope_t);
    scope->feeds = feeds;
    scope->home = watch_new(feeds, environment, NULL);
    return scope;
}

static void drop_neighbours(scope_t *scope)
{
    LOKA_EACH (watch, scope->neighbours)
        watch_destroy(watch);
    scope->neighbours.count = 0;
}

void scope_destroy(scope_t **scope)
{
    if (!*scope)
        return;
    drop_neighbours(*scope);
    free((*scope)->neighbours.items);
    watch_destroy(&(*scope)->home);
    loka_buffer_free(&(*scope)->space);
    free(*scope);
    *scope = NULL;
}

static void read_neighbours(scope_t *scope, loka_slice_t space)
{
    loka_arena_t arena = { 0 };
    loka_value_t attributes;
    if (loka_unpack(&arena, space, &attributes, NULL) != LOKA_OK)
        attributes = loka_void();
    loka_value_t names = loka_value_get(attributes, "neighbours");
    for (size_t i = 0; i < names.count && i < NEIGHBOURS_MAX; i++) {
        const char *name = loka_value_text(loka_value_at(names, i), "");
        if (loka_name_check(name, NULL) == LOKA_OK)
            LOKA_PUSH(scope->neighbours, watch_new(scope->feeds, name, NULL));
    }
    loka_arena_free(&arena);
}

/* False while the neighbours are not known. */
static bool update(scope_t *scope)
{
    const loka_replica_t *replica = watch_replica(scope->home);
    if (!replica)
        return false;
    const loka_reflection_t *home = loka_replica_find(replica, watch_environment(scope->home));
    loka_slice_t space = home ? loka_reflection_part(home, "space") : (loka_slice_t){ 0 };
    if (!loka_slice_equal(space, loka_buffer_slice(&scope->space))) {
        scope->space.size = 0;
        loka_buffer_append(&scope->space, space.data, space.size);
        drop_neighbours(scope);
        read_neighbours(scope, space);
    }
    return true;
}

scope_verdict_t scope_judge_environment(scope_t *scope, const char *environment)
{
    if (strcmp(environment, watch_environment(scope->home)) == 0)
        return SCOPE_INSIDE;
    if (!update(scope))
        return SCOPE_NOT_READY;
    LOKA_EACH (watch, scope->neighbours)
        if (strcmp(environment, watch_environment(*watch)) == 0)
            return SCOPE_INSIDE;
    return SCOPE_OUTSIDE;
}

scope_verdict_t scope_judge_entity(scope_t *scope, const char *name)
{
    if (!update(scope))
        return SCOPE_NOT_READY;
    if (loka_replica_find(watch_replica(scope->home), name))
        return SCOPE_INSIDE;

    scope_verdict_t verdict = SCOPE_OUTSIDE;
    LOKA_EACH (watch, scope->neighbours) {
        const loka_replica_t *replica = watch_replica(*watch);
        if (!replica)
            verdict = SCOPE_NOT_READY;
        else if (loka_replica_find(replica, name))
            return SCOPE_INSIDE;
    }
    return verdict;
}

/* Returns an environment to its description, between trials. */
#include "base/status.h"
#include "world/connections.h"
#include "world/plan.h"

typedef struct {
    const char *environment;
    const loka_remote_t *remote;
    loka_tally_t *tally;
    loka_names_t described; /* Each is a loka_value_t. */
    loka_names_t members;   /* The names of the environment, and of those described as in it. */
    loka_errands_t resets, others;
} reset_t;

static const char *text_of(loka_value_t description, const char *key)
{
    return loka_value_text(loka_value_get(description, key), "");
}

static void start_afresh(reset_t *reset, const loka_value_t *description)
{
    LOKA_PUSH(reset->resets, (loka_errand_t){ text_of(*description, "name"), "loka.reset",
                                              loka_list(description, 1) });
}

static loka_status_t gather_descriptions(reset_t *reset, const loka_world_t *world)
{
    if (world) {
        LOKA_EACH (entity, world->entities)
            loka_names_put(&reset->described, (*entity)->name, &(*entity)->description);
        return LOKA_OK;
    }
    loka_value_t shelf;
    LOKA_TRY(loka_remote_read(reset->remote, "applied", &shelf));
    for (size_t i = 0; i < shelf.count; i++) {
        const loka_entry_t *entry = &shelf.entries[i];
        if (loka_is_marked(entry->value, "unfinished"))
            return loka_error_set(
                reset->remote->error, LOKA_REFUSED,
                "the last `loka apply` has not finished; let it, or run it again");
        if (!loka_is_marked(entry->value, "aside"))
            loka_names_put(&reset->described, entry->key, (void *)&entry->value);
    }
    return LOKA_OK;
}

static void gather_members(reset_t *reset)
{
    const loka_value_t *description;
    LOKA_NAMES_EACH (description, &reset->described) {
        const char *name = text_of(*description, "name");
        if (!strcmp(name, reset->environment) ||
            !strcmp(text_of(*description, "in"), reset->environment))
            loka_names_put(&reset->members, name, (void *)name);
    }
}

static void count(reset_t *reset, const loka_errand_t *errand, size_t *successes)
{
    if (errand->status == LOKA_OK) {
        ++*successes;
    } else if (errand->status != LOKA_NO_ENTITY || !errand->name) {
        const char *name = errand->name ? errand->name : text_of(errand->arguments, "name");
        loka_tally_note(reset->tally, NULL, NULL, "cannot reset '%s': %s", name,
                        loka_value_text(errand->result, ""));
        reset->tally->failed++;
    }
}

/* Runs the resets that wait, and creates those that were destroyed. */
static loka_status_t run_resets(reset_t *reset)
{
    LOKA_TRY(loka_remote_run(reset->remote, &reset->resets));
    reset->others.count = 0;
    LOKA_EACH (errand, reset->resets) {
        count(reset, errand, &reset->tally->changed);
        if (errand->status == LOKA_NO_ENTITY)
            LOKA_PUSH(reset->others, (loka_errand_t){ .arguments = errand->arguments.items[0] });
    }
    reset->resets.count = 0;
    LOKA_TRY(loka_remote_run(reset->remote, &reset->others));
    LOKA_EACH (errand, reset->others)
        count(reset, errand, &reset->tally->created);
    return LOKA_OK;
}

/* Destroys what was made since. What was carried in from elsewhere is reset, and so goes home. */
static loka_status_t clear_strangers(reset_t *reset)
{
    loka_listing_t members;
    LOKA_TRY(loka_remote_list(reset->remote, reset->environment, &members));
    reset->others.count = 0;
    LOKA_EACH (member, members) {
        const loka_value_t *description = loka_names_get(&reset->described, member->name);
        if (description && strcmp(text_of(*description, "in"), reset->environment) != 0)
            start_afresh(reset, description);
        else if (!description && !member->is_transient)
            LOKA_PUSH(reset->others, (loka_errand_t){ member->name, "destroy" });
    }
    LOKA_TRY(loka_remote_run(reset->remote, &reset->others));
    LOKA_EACH (errand, reset->others)
        count(reset, errand, &reset->tally->destroyed);
    return LOKA_OK;
}

static loka_status_t carry_out(reset_t *reset, const loka_world_t *world)
{
    loka_error_t *error = reset->remote->error;
    LOKA_TRY(gather_descriptions(reset, world));
    const loka_value_t *description = loka_names_get(&reset->described, reset->environment);
    if (!description || !loka_is_marked(*description, "environment")) {
        LOKA_TRY(loka_remote_check_environment(reset->remote, reset->environment));
        return loka_error_set(error, LOKA_NOT_FOUND, "%s has no environment '%s'",
                              world ? world->file : "the world file", reset->environment);
    }
    start_afresh(reset, description);
    gather_members(reset);
    /* First, so that what a policy connects as the members start afresh stays connected. */
    loka_rewiring_t rewiring = { world, &reset->members, reset->remote, reset->tally };
    LOKA_TRY(loka_connections_clear(&rewiring));
    LOKA_TRY(run_resets(reset));

    LOKA_TRY(clear_strangers(reset));
    LOKA_NAMES_EACH (description, &reset->described)
        if (!strcmp(text_of(*description, "in"), reset->environment))
            start_afresh(reset, description);
    LOKA_TRY(run_resets(reset));
    LOKA_TRY(loka_connections_restore(&rewiring));
    if (!reset->tally->failed)
        return LOKA_OK;
    return loka_error_set(error, LOKA_FAILED, "%zu of the entities could not be reset",
                          reset->tally->failed);
}

loka_status_t loka_world_reset(const loka_world_t *world, const char *environment,
                               const loka_remote_t *remote, loka_tally_t *tally)
{
    reset_t reset = { environment, remote, tally };
    loka_status_t status = carry_out(&reset, world);
    loka_names_free(&reset.described);
    loka_names_free(&reset.members);
    free(reset.resets.items);
    free(reset.others.items);
    return status;
}

#include "world/plan.h"

#include "base/status.h"
#include "value/check.h"
#include "world/changes.h"

enum { NOTES_SIZE_MAX = 4000 };

void loka_tally_note(loka_tally_t *tally, const char *file, const loka_world_entity_t *entity,
                     const char *format, ...)
{
    if (tally->notes.size > NOTES_SIZE_MAX)
        return;
    loka_error_t note;
    va_list arguments;
    va_start(arguments, format);
    loka_error_vset(&note, LOKA_FAILED, format, arguments);
    va_end(arguments);
    if (entity && file)
        loka_buffer_print(&tally->notes, "%s:%zu: ", file, entity->line);
    loka_buffer_print(&tally->notes, "%s\n", note.message);
    if (tally->notes.size > NOTES_SIZE_MAX)
        loka_buffer_print(&tally->notes, "further notes are left out\n");
}

bool loka_is_marked(loka_value_t description, const char *mark)
{
    return loka_value_get(description, mark).type != LOKA_VOID;
}

loka_value_t loka_without_mark(loka_arena_t *arena, loka_value_t description, const char *mark)
{
    loka_entry_t *entries = LOKA_ARENA_NEW(arena, loka_entry_t, description.count);
    size_t count = 0;
    for (size_t i = 0; i < description.count; i++)
        if (strcmp(description.entries[i].key, mark) != 0)
            entries[count++] = description.entries[i];
    return loka_map(entries, count);
}

loka_step_t *loka_step_new(const loka_plan_t *plan, const char *name, loka_value_t before)
{
    loka_step_t *step = LOKA_ARENA_NEW(plan->remote->arena, loka_step_t, 1);
    *step = (loka_step_t){ name, loka_names_get(&plan->world->by_name, name), before, before };
    step->is_present = loka_is_marked(before, "name") && !loka_is_marked(before, "aside");
    return step;
}

loka_definition_t loka_step_intent(const loka_plan_t *plan, const loka_step_t *step)
{
    loka_arena_t *arena = plan->remote->arena;
    loka_value_t earlier = loka_value_get(step->before, "reached"), marked = step->before;
    loka_value_t *reached = LOKA_ARENA_NEW(arena, loka_value_t, earlier.count + 1);
    size_t count = 0;
    LOKA_EACH (description, earlier)
        if (!step->wanted || !loka_value_equal(*description, step->wanted->description))
            reached[count++] = *description;
    if (step->wanted) {
        reached[count++] = step->wanted->description;
        if (step->wanted->rank == 0)
            marked = loka_value_with(arena, marked, "environment", loka_bool(true));
    } else {
        marked = loka_value_with(arena, marked, "aside", loka_bool(true));
    }
    marked = loka_value_with(arena, marked, "reached", loka_list(reached, count));
    return (loka_definition_t){ "applied", step->name,
                                loka_value_with(arena, marked, "unfinished", loka_bool(true)) };
}

/* ---- Entities ---- */

static loka_status_t plan_arrival(loka_plan_t *plan, const loka_world_entity_t *entity,
                                  loka_value_t before)
{
    if (before.type != LOKA_VOID && loka_is_marked(before, "environment") != (entity->rank == 0))
        return loka_error_set(plan->remote->error, LOKA_REFUSED,
                              "%s:%zu: '%s' is stored as %s; give this one another name",
                              plan->world->file, entity->line, entity->name,
                              entity->rank ? "an environment" : "an ordinary entity");
    bool is_plain = before.type != LOKA_VOID && !loka_is_marked(before, "aside") &&
                    !loka_is_marked(before, "unfinished");
    if (!is_plain ||
        loka_changes_between(plan->remote->arena, LOKA_LIST_OF(before), entity->description).count)
        LOKA_PUSH(plan->arriving, loka_step_new(plan, entity->name, before));
    return LOKA_OK;
}

static void plan_absent(loka_plan_t *plan, const loka_entry_t *applied)
{
    const char *home = loka_value_text(loka_value_get(applied->value, "in"), "");
    if (loka_is_marked(applied->value, "guest") && loka_names_get(&plan->world->by_name, home))
        LOKA_PUSH(plan->arriving, loka_step_new(plan, applied->key, applied->value));
    else if (!loka_is_marked(applied->value, "aside") ||
             loka_is_marked(applied->value, "unfinished"))
        LOKA_PUSH(plan->leaving, loka_step_new(plan, applied->key, applied->value));
}

loka_status_t loka_plan_make(loka_plan_t *plan)
{
    loka_value_t shelf;
    LOKA_TRY(loka_remote_read(plan->remote, "applied", &shelf));
    loka_names_t applied = { 0 };
    for (size_t i = 0; i < shelf.count; i++)
        loka_names_put(&applied, shelf.entries[i].key, (void *)&shelf.entries[i].value);

    loka_status_t status = LOKA_OK;
    for (size_t i = 0; i < plan->world->entities.count && status == LOKA_OK; i++) {
        const loka_world_entity_t *entity = plan->world->entities.items[i];
        const loka_value_t *before = loka_names_get(&applied, entity->name);
        status = plan_arrival(plan, entity, before ? *before : loka_void());
    }
    for (size_t i = 0; i < shelf.count; i++)
        if (!loka_names_get(&plan->world->by_name, shelf.entries[i].key))
            plan_absent(plan, &shelf.entries[i]);
    loka_names_free(&applied);
    return status;
}

void loka_plan_free(loka_plan_t *plan)
{
    free((void *)plan->arriving.items);
    free((void *)plan->leaving.items);
    free(plan->errands.items);
}

/* ---- The catalogue ---- */

/* Entities may hold data of a stock component that the world now replaces. */
static loka_status_t describe_stock(const loka_plan_t *plan, const char *name,
                                    loka_value_t *description)
{
    for (const loka_component_t *const *stock = plan->world->stock; *stock; stock++) {
        loka_listing_t everything;
        if (strcmp((*stock)->name, name) != 0)
            continue;
        LOKA_TRY(loka_remote_list(plan->remote, NULL, &everything));
        if (everything.count)
            *description = loka_component_describe(plan->remote->arena, *stock);
    }
    return LOKA_OK;
}

static loka_status_t plan_component(const loka_plan_t *plan, const loka_world_code_t *code,
                                    loka_definitions_t *first)
{
    const loka_remote_t *remote = plan->remote;
    const loka_component_t *component = loka_module_component(code->module);
    loka_value_t stored;
    LOKA_TRY(loka_remote_ask(remote, "/naming", "fetch",
                             LOKA_LIST_OF(loka_text("component"), loka_text(component->name)),
                             &stored));
    if (loka_value_equal(loka_value_get(stored, "hash"), loka_text(code->hash)))
        return LOKA_OK;

    loka_value_t before = loka_value_get(stored, "description");
    if (before.type == LOKA_VOID)
        LOKA_TRY(describe_stock(plan, component->name, &before));
    if (before.type != LOKA_VOID &&
        loka_component_check_upgrade(before, component, remote->error) != LOKA_OK)
        return loka_error_set(remote->error, LOKA_REFUSED, "%s:1: %s", code->path,
                              remote->error->message);

    loka_value_t entry = LOKA_MAP_OF(
        { "hash", loka_text(code->hash) }, { "code", loka_bytes(code->code.data, code->code.size) },
        { "description", loka_component_describe(remote->arena, component) });
    LOKA_PUSH(*first, (loka_definition_t){ "component", component->name,
                                           loka_value_clone(remote->arena, entry) });
    return LOKA_OK;
}

/* Makes the shelf hold the map `wanted`. */
static loka_status_t plan_shelf(const loka_plan_t *plan, const char *name, loka_value_t wanted,
                                loka_definitions_t *changes, loka_definitions_t *removals)
{
    loka_value_t shelf;
    LOKA_TRY(loka_remote_read(plan->remote, name, &shelf));
    loka_names_t stored = { 0 };
    for (size_t i = 0; i < shelf.count; i++)
        loka_names_put(&stored, shelf.entries[i].key, (void *)&shelf.entries[i]);
    for (size_t i = 0; i < wanted.count; i++) {
        const loka_entry_t *entry = &wanted.entries[i];
        const loka_entry_t *old = loka_names_remove(&stored, entry->key);
        if (!old || !loka_value_equal(old->value, entry->value))
            LOKA_PUSH(*changes, (loka_definition_t){ name, entry->key, entry->value });
    }
    const loka_entry_t *gone;
    LOKA_NAMES_EACH (gone, &stored)
        LOKA_PUSH(*removals, (loka_definition_t){ name, gone->key });
    loka_names_free(&stored);
    return LOKA_OK;
}

loka_status_t loka_plan_catalogue(const loka_plan_t *plan, loka_definitions_t *first,
                                  loka_definitions_t *last)
{
    LOKA_EACH (code, plan->world->codes)
        LOKA_TRY(plan_component(plan, code, first));
    plan->tally->components = first->count;
    const loka_world_t *world = plan->world;
    LOKA_TRY(
        plan_shelf(plan, "kind", loka_map(world->kinds.items, world->kinds.count), first, last));
    /* A process starts once its entity is there, and stops before that goes. */
    LOKA_TRY(plan_shelf(plan, "process", loka_map(world->processes.items, world->processes.count),
                        last, first));

    loka_value_t entry;
    LOKA_TRY(loka_remote_ask(plan->remote, "/naming", "fetch",
                             LOKA_LIST_OF(loka_text("world"), loka_text("entry")), &entry));
    if (!loka_value_equal(entry, loka_text(plan->world->entry)))
        LOKA_PUSH(*last, (loka_definition_t){ "world", "entry", loka_text(plan->world->entry) });
    return LOKA_OK;
}

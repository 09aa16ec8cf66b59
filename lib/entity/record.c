/* An entity as bytes, for storage and migration alike. docs/storage.md gives the format. */
#include "entity/state.h"
#include "entity/turn.h"
#include "value/check.h"
#include "value/pack.h"

#include <endian.h>
#include <math.h>

enum { CHECKSUM_SIZE = 4 };
enum { NAME, ENVIRONMENT, INNATE, MORE };

static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    return htole32((uint32_t)loka_hash((loka_slice_t){ bytes, size }));
}

/* ---- Writing ---- */

static size_t count_parts(const loka_composition_t *composition, bool lent)
{
    size_t count = 0;
    for (size_t i = 0; i + 1 < composition->count; i++)
        count += loka_part_is_lent(&composition->parts[i]) == lent;
    return count;
}

static void pack_parts(loka_buffer_t *out, const loka_entity_t *entity, bool lent)
{
    const loka_composition_t *composition = entity->composition;
    loka_pack_map_header(out, count_parts(composition, lent));
    for (size_t i = 0; i + 1 < composition->count; i++) {
        const loka_part_t *part = &composition->parts[i];
        if (loka_part_is_lent(part) != lent)
            continue;
        loka_pack_text(out, part->class->name);
        loka_state_pack(out, part->class, entity->state + part->offset,
                        lent ? part->initial : NULL);
    }
}

/* The last map of a record, whose header is filled in as entries are added. */
typedef struct {
    loka_buffer_t *out;
    size_t header_at;
} more_t;

static loka_buffer_t *add(const more_t *more, const char *key)
{
    more->out->data[more->header_at]++;
    loka_pack_text(more->out, key);
    return more->out;
}

static void pack_precedences(const more_t *more, const loka_composition_t *composition)
{
    loka_entry_t entries[LOKA_COMPONENTS_MAX];
    size_t count = 0;
    for (const loka_part_t *part = composition->parts; part->source != LOKA_BUILT_IN; part++)
        if (part->source == LOKA_INNATE && part->precedence != part->class->component->precedence)
            entries[count++] = (loka_entry_t){ part->class->name, loka_int(part->precedence) };
    if (count)
        loka_pack(add(more, "precedence"), loka_map(entries, count));
}

static void pack_versions(const more_t *more, const loka_composition_t *composition)
{
    loka_entry_t entries[LOKA_PARTS_MAX];
    size_t count = 0;
    for (const loka_part_t *part = composition->parts; part->source != LOKA_BUILT_IN; part++)
        if (part->class->version &&
            !loka_value_get(loka_map(entries, count), part->class->name).type)
            entries[count++] = (loka_entry_t){ part->class->name, loka_int(part->class->version) };
    if (count)
        loka_pack(add(more, "code"), loka_map(entries, count));
}

/* Times are stored both by the wall clock and as what was left, which bounds a clock set back. */
static void pack_callback(loka_buffer_t *out, const loka_realm_t *realm, loka_callback_t callback,
                          double due_s, loka_value_t rest)
{
    double left_s = fmax(due_s - realm->now.steady_s, 0);
    loka_pack(out, LOKA_LIST_OF(loka_text(callback.component), loka_bool(callback.is_lent),
                                loka_text(callback.method), loka_float(realm->now.wall_s + left_s),
                                loka_float(left_s), rest));
}

static void pack_business(const more_t *more, const loka_realm_t *realm,
                          const loka_business_t *business)
{
    size_t timers = 0;
    for (const loka_timer_t *timer = business->timers; timer; timer = timer->next)
        timers += timer->callback.method != NULL;
    if (timers)
        loka_pack_list_header(add(more, "timers"), timers);
    for (const loka_timer_t *timer = business->timers; timer; timer = timer->next)
        if (timer->callback.method)
            pack_callback(more->out, realm, timer->callback, timer->due_s,
                          loka_float(timer->every_s));

    if (business->pending.count)
        loka_pack_list_header(add(more, "pending"), business->pending.count);
    const loka_pending_t *pending;
    LOKA_MAP_EACH (pending, &business->pending)
        pack_callback(more->out, realm, pending->callback, pending->deadline_s,
                      LOKA_LIST_OF(loka_int((int64_t)pending->ticket), pending->context,
                                   loka_text(pending->job), pending->input));

    size_t unsent = 0;
    for (const loka_message_t *call = business->unsent.first; call; call = call->next)
        unsent += call->kind == LOKA_MESSAGE_CALL;
    if (unsent)
        loka_pack_list_header(add(more, "unsent"), unsent);
    for (const loka_message_t *call = business->unsent.first; call; call = call->next) {
        const loka_request_t *request = &call->request;
        if (call->kind == LOKA_MESSAGE_CALL)
            loka_pack(more->out,
                      LOKA_LIST_OF(loka_text(request->target), loka_text(request->method.text),
                                   loka_bytes(request->arguments.data, request->arguments.size),
                                   loka_int(request->role), loka_int(request->timeout_ms),
                                   loka_int((int64_t)call->ticket)));
    }
    if (business->wiring)
        loka_wiring_pack(add(more, "wiring"), business->wiring);
    if (business->saved.type != LOKA_VOID)
        loka_pack(add(more, "saved"), business->saved);
}

void loka_entity_snapshot(loka_realm_t *realm, loka_entity_t *entity, loka_buffer_t *out)
{
    loka_entity_run_snapshot_filters(realm, entity);

    size_t start = out->size + CHECKSUM_SIZE;
    loka_buffer_extend(out, CHECKSUM_SIZE);
    loka_pack_list_header(out, MORE + 1);
    loka_pack_text(out, entity->name);
    loka_pack_text(out, entity->environment->name);
    pack_parts(out, entity, false);

    more_t more = { out, out->size };
    loka_pack_map_header(out, 0);
    if (entity->kind)
        loka_pack_text(add(&more, "kind"), entity->kind);
    if (entity->is_transient)
        loka_pack(add(&more, "transient"), loka_bool(true));
    if (entity->is_environment)
        loka_entity_pack_lending(entity, add(&more, "lends"));
    if (count_parts(entity->composition, true))
        pack_parts(add(&more, "lent"), entity, true);
    pack_precedences(&more, entity->composition);
    pack_versions(&more, entity->composition);
    if (entity->business)
        pack_business(&more, realm, entity->business);

    uint32_t sum = checksum(out->data + start, out->size - start);
    memcpy(out->data + start - CHECKSUM_SIZE, &sum, CHECKSUM_SIZE);
}

/* ---- Reading ---- */

static loka_status_t open_record(loka_arena_t *arena, loka_slice_t bytes, loka_value_t *record,
                                 loka_error_t *error)
{
    const uint8_t *data = bytes.data;
    uint32_t sum =
        bytes.size > CHECKSUM_SIZE ? checksum(data + CHECKSUM_SIZE, bytes.size - CHECKSUM_SIZE) : 0;
    if (bytes.size <= CHECKSUM_SIZE || memcmp(data, &sum, CHECKSUM_SIZE) != 0)
        return loka_error_set(error, LOKA_FAILED, "the record's checksum is wrong");
    LOKA_TRY(loka_unpack_own(
        arena, (loka_slice_t){ data + CHECKSUM_SIZE, bytes.size - CHECKSUM_SIZE }, record, error));
    loka_value_t innate = loka_value_at(*record, INNATE);
    if (loka_value_at(*record, ENVIRONMENT).type != LOKA_TEXT || innate.type != LOKA_MAP ||
        innate.count > LOKA_COMPONENTS_MAX)
        return loka_error_set(error, LOKA_FAILED, "the record is not an entity's");
    return loka_name_check(loka_value_text(loka_value_at(*record, NAME), ""), error);
}

static loka_composition_t *compose(loka_realm_t *realm, loka_value_t record,
                                   const loka_environment_t *environment, bool is_environment)
{
    loka_value_t innate = record.items[INNATE];
    loka_value_t precedences = loka_value_get(loka_value_at(record, MORE), "precedence");
    loka_recipe_t recipe;
    recipe.lender = is_environment ? NULL : environment;
    recipe.built_in = is_environment ? realm->environment_class : realm->entity_class;
    recipe.count = innate.count;
    for (size_t i = 0; i < innate.count; i++) {
        const char *name = innate.entries[i].key;
        const loka_class_t *class = loka_library_class_or_stand_in(realm->library, name);
        recipe.innate[i] =
            (loka_innate_t){ class, (int)loka_value_int(loka_value_get(precedences, name),
                                                        class->component->precedence) };
    }
    return loka_compose(&realm->compositions, realm->library, &recipe);
}

/* The state borrows from the record. */
static loka_status_t read_parts(loka_arena_t *arena, const loka_composition_t *composition,
                                loka_value_t record, char *state, loka_error_t *error)
{
    loka_value_t more = loka_value_at(record, MORE);
    for (size_t i = 0; i < composition->count; i++) {
        const loka_part_t *part = &composition->parts[i];
        loka_value_t stored =
            part->source == LOKA_BUILT_IN
                ? loka_value_get(more, "lends")
                : loka_value_get(loka_part_is_lent(part) ? loka_value_get(more, "lent")
                                                         : record.items[INNATE],
                                 part->class->name);
        memcpy(state + part->offset, part->initial, part->class->state_size);
        /* A lent part that is not in the record was lent while the entity was in storage. */
        bool is_new = loka_part_is_lent(part) && stored.type == LOKA_VOID;
        loka_state_incur(part->class, state + part->offset,
                         is_new ? LOKA_OWES_HOOK : LOKA_OWES_RESTORE);
        LOKA_TRY(loka_state_unpack(arena, part->class, state + part->offset, stored, error));
    }
    return LOKA_OK;
}

static const char *intern(loka_realm_t *realm, loka_value_t text)
{
    return text.type == LOKA_TEXT ? loka_library_intern(realm->library, text.text) : NULL;
}

/* False when the entity no longer has the part. */
static bool read_callback(loka_realm_t *realm, const loka_entity_t *entity, loka_value_t stored,
                          loka_callback_t *callback, double *due_s)
{
    *callback = (loka_callback_t){ intern(realm, loka_value_at(stored, 0)),
                                   intern(realm, loka_value_at(stored, 2)),
                                   loka_value_is_true(loka_value_at(stored, 1)) };
    double left_s = fmin(loka_value_number(loka_value_at(stored, 3), 0) - realm->now.wall_s,
                         loka_value_number(loka_value_at(stored, 4), 0));
    *due_s = realm->now.steady_s + fmax(left_s, 0);
    return callback->method &&
           loka_composition_match(entity->composition, callback->component, callback->is_lent) >= 0;
}

static void read_unsent(loka_realm_t *realm, loka_entity_t *entity, loka_value_t stored)
{
    loka_request_t request = {
        .target = loka_value_text(loka_value_at(stored, 0), ""),
        .method = loka_word(loka_value_text(loka_value_at(stored, 1), "")),
        .caller = entity->name,
        .arguments = loka_value_slice(loka_value_at(stored, 2)),
        .role = (loka_role_t)loka_value_int(loka_value_at(stored, 3), LOKA_BUILDER),
        .timeout_ms = (uint32_t)loka_value_int(loka_value_at(stored, 4), 0),
    };
    loka_message_t *call = loka_message_new(realm->options.pool, LOKA_MESSAGE_CALL, &request);
    call->ticket = (uint64_t)loka_value_int(loka_value_at(stored, 5), 0);
    loka_queue_push(loka_entity_unsent(entity), call);

    /* Its time starts when it is sent from here. */
    loka_pending_t *pending = loka_map_get(&entity->business->pending, call->ticket);
    if (pending) {
        pending->is_orphan = false;
        pending->deadline_s = realm->now.steady_s + request.timeout_ms * 1e-3;
    }
}

static void read_business(loka_realm_t *realm, loka_entity_t *entity, loka_value_t more)
{
    loka_value_t timers = loka_value_get(more, "timers"), waits = loka_value_get(more, "pending");
    loka_value_t unsent = loka_value_get(more, "unsent"), saved = loka_value_get(more, "saved");
    loka_callback_t callback;
    double due_s;
    for (size_t i = timers.count; i--;) {
        loka_value_t timer = loka_value_at(timers, i);
        if (read_callback(realm, entity, timer, &callback, &due_s))
            loka_timer_set(&realm->agenda, entity, callback, due_s,
                           loka_value_number(loka_value_at(timer, 5), 0));
    }
    for (size_t i = 0; i < waits.count; i++) {
        loka_value_t wait = loka_value_at(waits, i), rest = loka_value_at(wait, 5);
        const char *job = intern(realm, loka_value_at(rest, 2));
        if (read_callback(realm, entity, wait, &callback, &due_s))
            loka_pending_add(&realm->agenda, entity,
                             &(loka_pending_t){ NULL,
                                                (uint64_t)loka_value_int(loka_value_at(rest, 0), 0),
                                                callback, loka_value_at(rest, 1), due_s, !job,
                                                .job = job, .input = loka_value_at(rest, 3) });
    }
    for (size_t i = 0; i < unsent.count; i++)
        read_unsent(realm, entity, loka_value_at(unsent, i));
    if (saved.type != LOKA_VOID)
        loka_business_of(entity)->saved = loka_value_copy(saved);
    if (loka_value_get(more, "wiring").type == LOKA_LIST) {
        loka_wiring_t wiring =
            loka_wiring_unpack(&realm->record_arena, loka_value_get(more, "wiring"));
        loka_wiring_assign(&loka_business_of(entity)->wiring, &wiring);
    }
    loka_entity_watch_orphans(realm, entity);
}

/* A part whose code has changed since the record was made loses its timers, and starts again.
 */
static void follow_new_code(loka_realm_t *realm, loka_entity_t *entity, loka_value_t versions)
{
    for (size_t i = 0; versions.count && i < entity->composition->count; i++) {
        const loka_part_t *part = &entity->composition->parts[i];
        uint32_t version = part->class->version;
        if (!version ||
            loka_value_int(loka_value_get(versions, part->class->name), version) == version)
            continue;
        loka_business_drop_part(
            &realm->agenda, entity,
            (loka_callback_t){ part->class->name, NULL, loka_part_is_lent(part) }, true);
        loka_state_incur(part->class, entity->state + part->offset, LOKA_OWES_HOOK);
    }
}

loka_entity_t *loka_entity_restore(loka_realm_t *realm, loka_slice_t bytes, loka_error_t *error)
{
    loka_arena_t *arena = &realm->record_arena;
    loka_arena_reset(arena);
    loka_value_t record = loka_void();
    if (open_record(arena, bytes, &record, error) != LOKA_OK)
        return NULL;
    loka_value_t more = loka_value_at(record, MORE);
    bool is_environment = loka_value_get(more, "lends").type != LOKA_VOID;
    loka_environment_t *environment =
        loka_realm_meet_environment(realm, record.items[ENVIRONMENT].text);
    loka_composition_t *composition = compose(realm, record, environment, is_environment);

    char *state = loka_heap_resize(NULL, composition->state_size);
    if (read_parts(arena, composition, record, state, error) != LOKA_OK) {
        free(state);
        return NULL;
    }
    for (size_t i = 0; i < composition->count; i++)
        loka_state_own(composition->parts[i].class, state + composition->parts[i].offset);

    loka_entity_t *entity = loka_entity_allocate(realm, record.items[NAME].text, is_environment);
    entity->is_transient = loka_value_is_true(loka_value_get(more, "transient"));
    entity->kind = intern(realm, loka_value_get(more, "kind"));
    loka_entity_install(entity, composition, state, environment);
    read_business(realm, entity, more);
    follow_new_code(realm, entity, loka_value_get(more, "code"));
    return entity;
}

/* Two components that keep a number outside their attributes, on one entity. */
#include "entity/realm.h"
#include "value/pack.h"

#include <criterion/criterion.h>
#include <criterion/new/assert.h>

typedef struct {
    int64_t hidden;
    int32_t hooks;
} keeper_t;

static bool restore_fails;

static loka_status_t add(loka_turn_t *turn)
{
    return loka_reply(turn, loka_int(++((keeper_t *)loka_self(turn))->hidden));
}

static loka_status_t save(loka_turn_t *turn)
{
    loka_value_t map = loka_argument(turn, 0);
    loka_entry_t *entries = loka_allocate(turn, (map.count + 1) * sizeof *entries);
    for (size_t i = 0; i < map.count; i++)
        entries[i] = map.entries[i];
    entries[map.count] =
        (loka_entry_t){ loka_handler_data(turn), loka_int(((keeper_t *)loka_self(turn))->hidden) };
    return loka_pass(turn, "snapshot", LOKA_LIST_OF(loka_map(entries, map.count + 1)));
}

/* It adds, so that a second restore would show. */
static loka_status_t restore(loka_turn_t *turn)
{
    ((keeper_t *)loka_self(turn))->hidden +=
        loka_value_int(loka_value_get(loka_argument(turn, 0), loka_handler_data(turn)), 0);
    return restore_fails ? loka_refuse(turn, "not now") : LOKA_OK;
}

static loka_status_t count_hook(loka_turn_t *turn)
{
    ((keeper_t *)loka_self(turn))->hooks++;
    return LOKA_OK;
}

#define KEEPER(NAME)                                                                               \
    {                                                                                              \
        .name = (NAME), .size = sizeof(keeper_t), .attached = count_hook,                          \
        .attributes = { { LOKA_FIELD(keeper_t, hooks) } }, .methods = { { (NAME), add } },         \
        .filters = { { "snapshot", save, .data = (NAME) },                                         \
                     { "restore", restore, .data = (NAME) } },                                     \
    }

static const loka_component_t left = KEEPER("left"), new_left = KEEPER("left"),
                              right = KEEPER("right");
static loka_pool_t pool;
static loka_realm_t *realm;
static loka_entity_t *entity;

static void on_turn(void *context, loka_entity_t *subject, loka_outcome_t *outcome)
{
    (void)context, (void)subject;
    loka_queue_free(&pool, &outcome->effects);
}

/* The result, or minus the status. */
static int64_t call(const char *method, loka_value_t arguments)
{
    loka_buffer_t packed = { 0 };
    loka_pack(&packed, arguments);
    loka_slice_t bytes;
    loka_status_t status =
        loka_entity_call(realm, entity,
                         &(loka_request_t){ .method = loka_word(method),
                                            .arguments = loka_buffer_slice(&packed),
                                            .role = LOKA_ADMIN },
                         &bytes);
    loka_buffer_free(&packed);
    loka_value_t result = loka_int(-(int64_t)status);
    if (status == LOKA_OK)
        loka_unpack(NULL, bytes, &result, NULL);
    return result.integer;
}

static void store_and_load(void)
{
    loka_buffer_t record = { 0 };
    loka_entity_snapshot(realm, entity, &record);
    loka_entity_free(realm, entity);
    entity = loka_entity_restore(realm, loka_buffer_slice(&record), NULL);
    loka_buffer_free(&record);
    loka_entity_resume(realm, entity);
}

static void set_up(void)
{
    static const loka_component_t *const stock[] = { &left, &right, NULL };
    realm = loka_realm_new(&(loka_realm_options_t){ stock, &pool, .on_turn = on_turn });
    entity =
        loka_entity_create(realm,
                           LOKA_MAP_OF({ "name", loka_text("e") },
                                       { "components", LOKA_MAP_OF({ "left", loka_void() },
                                                                   { "right", loka_void() }) }),
                           NULL);
    call("left", loka_void());
    call("right", loka_void());
    store_and_load();
}

static void tear_down(void)
{
    loka_realm_destroy(&realm);
    loka_pool_free(&pool);
}

TestSuite(resumption, .init = set_up, .fini = tear_down);

Test(resumption, a_suspension_loses_nothing_of_either_component)
{
    loka_realm_suspend(realm, "left", true);
    cr_assert(eq(i64, call("right", loka_void()), 2));
    store_and_load();
    cr_assert(eq(i64, call("right", loka_void()), 3));
    store_and_load();
    loka_realm_suspend(realm, "left", false);
    cr_assert(eq(i64, call("left", loka_void()), 2));
    cr_assert(eq(i64, call("right", loka_void()), 4));
}

Test(resumption, new_code_for_a_suspended_component_gets_its_last_snapshot)
{
    loka_realm_suspend(realm, "left", true);
    loka_realm_define_component(realm, &new_left, 2, NULL);
    cr_assert(eq(i64, call("left", loka_void()), 2));
}

Test(resumption, new_code_for_one_component_does_not_restore_the_other)
{
    loka_realm_define_component(realm, &new_left, 2, NULL);
    cr_assert(eq(i64, call("right", loka_void()), 2));
}

Test(resumption, a_component_takes_no_call_until_its_restore_has_worked)
{
    restore_fails = true;
    store_and_load();
    cr_assert(eq(i64, call("left", loka_void()), -LOKA_FAILED));
    store_and_load();
    restore_fails = false;
    cr_assert(eq(i64, call("left", loka_void()), 2));
}

Test(resumption, a_suspended_component_gets_its_hook_later_and_delays_no_other)
{
    loka_realm_define_environment(realm, "hall", loka_map(NULL, 0));
    loka_entity_free(realm, entity);
    entity = loka_entity_create(
        realm, LOKA_MAP_OF({ "name", loka_text("e") }, { "in", loka_text("hall") }), NULL);
    loka_realm_suspend(realm, "left", true);
    loka_value_t both = LOKA_MAP_OF({ "left", loka_map(NULL, 0) }, { "right", loka_map(NULL, 0) });
    loka_realm_define_environment(realm, "hall", LOKA_MAP_OF({ "imbue", both }));
    cr_assert(eq(i64, call("loka.get", LOKA_LIST_OF(loka_text("right.hooks"))), 1));
    cr_assert(eq(i64, call("loka.get", LOKA_LIST_OF(loka_text("left.hooks"))), 0));
    loka_realm_suspend(realm, "left", false);
    cr_assert(eq(i64, call("loka.get", LOKA_LIST_OF(loka_text("left.hooks"))), 1));
}

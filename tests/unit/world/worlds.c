#include "worlds.h"

#include "stock.h"

const char *folder_with(const char *yaml)
{
    const char *folder = test_folder();
    test_write(test_format("%s/world.yaml", folder), yaml);
    return folder;
}

const loka_world_t *read_sound(const char *folder, const char *cache)
{
    static LOKA_ARRAY(loka_world_t *) kept;
    loka_buffer_t faults = { 0 };
    loka_world_t *world =
        loka_world_read(&(loka_world_options_t){ folder, loka_stock, cache }, &faults);
    if (!world)
        cr_fatal("%s", (const char *)faults.data);
    LOKA_PUSH(kept, world);
    return world;
}

const char *read_faults(const char *folder)
{
    loka_buffer_t faults = { 0 };
    loka_world_t *world = loka_world_read(&(loka_world_options_t){ folder, loka_stock }, &faults);
    cr_assert(world == NULL, "accepted: %.300s", test_read(test_format("%s/world.yaml", folder)));
    const char *text = test_format("%.*s", (int)faults.size, (const char *)faults.data);
    loka_buffer_free(&faults);
    return text;
}

loka_value_t description_of(const loka_world_t *world, const char *name)
{
    const loka_world_entity_t *entity = loka_names_get(&world->by_name, name);
    return entity ? entity->description : loka_void();
}

void assert_json(loka_value_t value, const char *expected)
{
    char *json = loka_value_to_json(value);
    cr_assert(strcmp(json, expected) == 0, "got %s, not %s", json, expected);
    free(json);
}

#include "libloka/loaded.h"

#include "base/memory.h"
#include "host/loader.h"
#include "value/pack.h"

struct loka_loaded {
    loka_module_t *code;
};

loka_loaded_t *loka_loaded_new(loka_client_t *client, const char *name,
                               const loka_component_t **component, loka_error_t *error)
{
    loka_loaded_t loaded = { NULL };
    loka_value_t entry;
    loka_status_t status =
        loka_client_ask(client, "/naming", "fetch",
                        LOKA_LIST_OF(loka_text("component"), loka_text(name)), &entry, error);
    if (status == LOKA_OK && entry.type == LOKA_VOID)
        status = loka_error_set(error, LOKA_NOT_FOUND, "the world has no component '%s'", name);
    if (status == LOKA_OK)
        status = loka_module_load(name, loka_value_slice(loka_value_get(entry, "code")),
                                  &loaded.code, error);
    loka_value_free(&entry);
    if (status != LOKA_OK)
        return NULL;
    *component = loka_module_component(loaded.code);
    return loka_heap_copy(&loaded, sizeof loaded);
}

void loka_loaded_destroy(loka_loaded_t **loaded)
{
    if (*loaded)
        loka_module_unload(&(*loaded)->code);
    free(*loaded);
    *loaded = NULL;
}

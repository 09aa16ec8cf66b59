/* One of the world's components, loaded from the cluster's catalogue as a node would load it. */
#ifndef LOKA_LIBLOKA_LOADED_H
#define LOKA_LIBLOKA_LOADED_H

#include <loka/client.h>
#include <loka/component.h>

typedef struct loka_loaded loka_loaded_t;

/* Sets `*component`, which lives as long as the result. */
loka_loaded_t *loka_loaded_new(loka_client_t *client, const char *name,
                               const loka_component_t **component, loka_error_t *error);
void loka_loaded_destroy(loka_loaded_t **loaded);

#endif

/* An ordinary component, run in the program's own process: a realm of one entity, whose turns
 * come from a module's deliveries and whose effects leave through libloka. */
#ifndef LOKA_LIBLOKA_HOSTED_H
#define LOKA_LIBLOKA_HOSTED_H

#include <loka/module.h>

typedef struct loka_hosted loka_hosted_t;

/* Fills in the lists and callbacks of `options` from its component. */
loka_hosted_t *loka_hosted_new(loka_module_t *module, loka_client_t *client, const char *name,
                               loka_module_options_t *options, loka_error_t *error);
/* Waits for the calls that the component has made. */
void loka_hosted_destroy(loka_hosted_t **hosted);

/* Does all that is due; returns the seconds until more is. */
double loka_hosted_run(loka_hosted_t *hosted);

#endif

/* The bridge's copy of the catalogue's `token` and `world` shelves. */
#ifndef LOKA_BRIDGE_CATALOGUE_H
#define LOKA_BRIDGE_CATALOGUE_H

#include "delivery/courier.h"

typedef struct catalogue catalogue_t;

/* What a token allows. */
typedef struct {
    loka_role_t role;
    char label[LOKA_NAME_MAX + 1];
    char environment[LOKA_NAME_MAX + 1]; /* Confines it, unless empty. */
    double expires_s;                    /* Since 1970; infinite for never. */
} grant_t;

catalogue_t *catalogue_new(loka_courier_t *courier);
/* After the courier. */
void catalogue_destroy(catalogue_t **catalogue);

/* Asks for a reading that starts after now, and returns its number. */
uint64_t catalogue_refresh(catalogue_t *catalogue);
/* The number of the last reading to have ended; 0 before the first. */
uint64_t catalogue_reading(const catalogue_t *catalogue);
/* Returns when to run again. */
double catalogue_run(catalogue_t *catalogue, double now_s);

/* By a token's public key; NULL when unknown. Expired ones are found too. */
const grant_t *catalogue_grant(const catalogue_t *catalogue, const char *key);
/* The environment that visitors arrive in; "" for none. */
const char *catalogue_entry(const catalogue_t *catalogue);

#endif

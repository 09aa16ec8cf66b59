/* What every service does around its state machine, so that its main() is short:
 *
 *     loka_service_t *service = loka_service_new(&options, argc, argv);
 *     thing_t *thing = thing_new(service->network, service->details, service->seed);
 *     loka_service_run(service, thing_machine(thing));
 *     thing_destroy(&thing);
 *     return loka_service_destroy(&service);
 *
 * Every service takes --cluster, --listen, --slot, --advertise, --log-level and --log-format. */
#ifndef LOKA_SERVICE_SERVICE_H
#define LOKA_SERVICE_SERVICE_H

#include "bus/bus.h"
#include "service/settings.h"

#include <loka/value.h>

enum {
    LOKA_EXIT_USAGE = 2,
    LOKA_EXIT_REFUSED = 78, /* It cannot start as set up, so starting it again is no use. */
};

typedef struct {
    const char *name, *summary;     /* "loka-node", and a sentence for --help. */
    const loka_setting_t *settings; /* Its own. Ends with a NULL flag; may be NULL. */
    const char *listen;             /* The default of --listen; else a free port on loopback. */
    bool publishes;                 /* Takes --publish too, and binds it for streams. */
    size_t frame_max;               /* These two go to the bus. */
    bool (*admits)(void *context, const char *public_key);
    /* SIGTERM or SIGINT, after the machine's `set_time`: begin to leave, and call loka_service_stop
     * when done. When NULL the service stops at once, with status 0. */
    void (*on_signal)(void *context);
    void *context;
} loka_service_options_t;

/* Read-only, and valid until loka_service_destroy. */
typedef struct {
    uv_loop_t *loop;
    loka_bus_t *bus;
    const loka_network_t *network;
    loka_cluster_file_t cluster;
    const char *slot;           /* By default unique to this process. */
    const char *host;           /* --advertise, or else this host's name. */
    const char *calls, *stream; /* Endpoints as others dial them; no stream unless it publishes. */
    uint64_t seed;              /* Random. */
    loka_value_t details;       /* {pid, host, slot, calls, stream} */
} loka_service_t;

/* Exits after --help or --version, on wrong usage, and when the service cannot start. */
loka_service_t *loka_service_new(const loka_service_options_t *options, int argc, char **argv);
/* Drives `machine` until the service is stopped; returns at once if it is already. */
void loka_service_run(loka_service_t *service, const loka_machine_t *machine);
/* Ends loka_service_run after this pass of the loop. The first status given is the one kept. */
void loka_service_stop(loka_service_t *service, int exit_status);
/* Logs the reason, and stops with LOKA_EXIT_REFUSED. */
void loka_service_refuse(loka_service_t *service, const char *reason);
/* Begin closing your own handles first; this runs the loop until they are closed. Returns the exit
 * status. */
int loka_service_destroy(loka_service_t **service);

/* An endpoint as bound, as others must dial it: with the advertised host in place of 0.0.0.0. */
const char *loka_service_advertise(loka_service_t *service, const char *bound);

#endif

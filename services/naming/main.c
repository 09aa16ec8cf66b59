/* loka-naming: names, membership and the table of virtual servers. */
#include "cluster/naming.h"
#include "service/service.h"
#include "store/redis.h"

typedef struct {
    loka_service_t *service;
    loka_naming_t *naming;
} program_t;

static void on_stored(void *context, loka_slice_t reply, const char *fault)
{
    loka_naming_t *naming = ((program_t *)context)->naming;
    loka_naming_machine(naming)->set_time(naming, loka_clock_now());
    loka_naming_take_stored(naming, reply, fault);
}

static void on_refused(void *context, const char *reason)
{
    loka_service_refuse(((program_t *)context)->service, reason);
}

static void on_signal(void *context)
{
    loka_naming_leave(((program_t *)context)->naming);
}

static void on_end(void *context)
{
    loka_service_stop(((program_t *)context)->service, 0);
}

int main(int argc, char **argv)
{
    program_t program = { 0 };
    const char *url = NULL;
    long lease_ms = 0;
    const loka_setting_t settings[] = {
        { "redis", "URL", "unix:///PATH, or redis://[:PASSWORD@]HOST[:PORT]", "redis://127.0.0.1",
          .text = &url },
        { "lease", "MILLISECONDS", "How long a member may be silent before it is declared dead",
          "3000", .number = &lease_ms, .least = 1000, .most = 3600000 },
        { NULL },
    };
    loka_service_t *service = program.service = loka_service_new(
        &(loka_service_options_t){ "loka-naming", "Keeps a Loka cluster's names and members.",
                                   settings, .on_signal = on_signal, .context = &program },
        argc, argv);

    loka_error_t error;
    loka_redis_t *redis = loka_redis_new(
        &(loka_redis_options_t){ service->loop, url, on_stored, on_refused, &program }, &error);
    if (!redis) {
        loka_service_refuse(service, error.message);
        return loka_service_destroy(&service);
    }
    program.naming = loka_naming_new(&(loka_naming_options_t){
        .network = service->network,
        .store = loka_redis_store(redis),
        .details = service->details,
        .seed = service->seed,
        .lease_s = (double)lease_ms / 1000,
        .context = &program,
        .on_end = on_end,
    });
    loka_service_run(service, loka_naming_machine(program.naming));

    loka_redis_destroy(&redis);
    loka_naming_destroy(&program.naming);
    return loka_service_destroy(&service);
}

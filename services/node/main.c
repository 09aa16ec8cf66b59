/* loka-node: hosts entities. This is the shell that gives lib/cluster's node its I/O. */
#include "keeper.h"
#include "quarantine.h"
#include "roster.h"

#include "base/map.h"
#include "cluster/node.h"
#include "host/loader.h"
#include "host/workers.h"
#include "service/service.h"
#include "stock.h"
#include "store/redis.h"
#include "value/check.h"

enum { LOAD_EVERY_MS = 250 };

typedef struct {
    loka_service_t *service;
    loka_node_t *node;
    roster_t *roster;
    const char *label;
    loka_workers_t *workers;
    loka_map_t modules; /* By the address of their component. */
    keeper_t keeper;
    uv_timer_t load_timer;
    double measured_at_s, busy_s;
} program_t;

/* For inputs that do not come through the bus. */
static loka_node_t *woken(void *context)
{
    loka_node_t *node = ((program_t *)context)->node;
    loka_node_machine(node)->set_time(node, loka_clock_now());
    return node;
}

static void on_stored(void *context, loka_slice_t reply, const char *fault)
{
    program_t *program = context;
    loka_node_take_stored(woken(program), reply, fault);
    program->keeper.epoch = loka_node_epoch(program->node);
}

static void on_job_done(void *context, loka_job_t *job)
{
    loka_node_take_job(woken(context), job);
}

static void on_refused(void *context, const char *reason)
{
    loka_service_refuse(((program_t *)context)->service, reason);
}

static void on_signal(void *context)
{
    roster_leave(((program_t *)context)->roster);
}

static void on_end(void *context, bool is_clean)
{
    loka_service_stop(((program_t *)context)->service, is_clean ? 0 : 1);
}

static const loka_component_t *load(void *context, const char *name, loka_slice_t code,
                                    loka_error_t *error)
{
    loka_module_t *module;
    if (loka_module_load(name, code, &module, error) != LOKA_OK)
        return NULL;
    loka_map_put(&((program_t *)context)->modules, (uintptr_t)loka_module_component(module),
                 module);
    return loka_module_component(module);
}

static void unload(void *context, const loka_component_t *component)
{
    loka_module_t *module = loka_map_remove(&((program_t *)context)->modules, (uintptr_t)component);
    loka_module_unload(&module);
}

static void start_job(void *context, loka_job_t *job)
{
    loka_workers_submit(((program_t *)context)->workers, job);
}

/* The time that the loop did not sleep, which also counts waiting for a core that others use. */
static void measure_load(uv_timer_t *timer)
{
    program_t *program = timer->data;
    program->keeper.rounds++;
    double now_s = loka_clock_now().steady_s;
    double busy_s = now_s - (double)uv_metrics_idle_time(timer->loop) * 1e-9;
    if (program->measured_at_s != 0)
        loka_node_set_load(program->node,
                           (busy_s - program->busy_s) / (now_s - program->measured_at_s));
    program->measured_at_s = now_s;
    program->busy_s = busy_s;
}

static void serve(program_t *program, loka_redis_t *redis, loka_activity_t *activity, long workers)
{
    loka_service_t *service = program->service;
    loka_arena_t arena = { 0 };
    const char *label = program->label ? program->label : service->host;
    program->workers = loka_workers_new(
        &(loka_workers_options_t){ service->loop, (size_t)workers, on_job_done, program });
    program->node = loka_node_new(&(loka_node_options_t){
        .network = service->network,
        .store = loka_redis_store(redis),
        .naming = (const char *const *)service->cluster.naming,
        .details = loka_value_with(&arena, service->details, "label", loka_text(label)),
        .stock = loka_stock,
        .activity = activity,
        .seed = service->seed,
        .context = program,
        .load = load,
        .unload = unload,
        .start_job = start_job,
        .on_end = on_end,
    });
    program->roster = roster_new(service, program->node);
    uv_loop_configure(service->loop, UV_METRICS_IDLE_TIME);
    uv_timer_init(service->loop, &program->load_timer);
    program->load_timer.data = program;
    uv_timer_start(&program->load_timer, measure_load, 0, LOAD_EVERY_MS);

    loka_service_run(service, loka_node_machine(program->node));

    uv_close((uv_handle_t *)&program->load_timer, NULL);
    roster_destroy(&program->roster);
    loka_workers_destroy(&program->workers);
    loka_redis_destroy(&redis);
    loka_node_destroy(&program->node);
    loka_arena_free(&arena);
    loka_map_free(&program->modules);
}

int main(int argc, char **argv)
{
    program_t program = { 0 };
    const char *url = NULL;
    long workers = 0, turn_limit_ms = 0;
    const loka_setting_t settings[] = {
        { "redis", "URL", "unix:///PATH, or redis://[:PASSWORD@]HOST[:PORT]", "redis://127.0.0.1",
          .text = &url },
        { "workers", "COUNT", "Threads for long jobs", "2", .number = &workers, .least = 1,
          .most = 256 },
        { "turn-limit", "MILLISECONDS", "A turn that takes longer has hung", "2000",
          .number = &turn_limit_ms, .least = 100, .most = 3600000 },
        { "host-label", "LABEL",
          "Runs the processes with this `host`; * for any. By default the advertised host", NULL,
          .text = &program.label },
        { NULL },
    };
    program.service = loka_service_new(
        &(loka_service_options_t){ "loka-node", "Hosts a share of a Loka world's entities.",
                                   settings, .publishes = true, .on_signal = on_signal,
                                   .context = &program },
        argc, argv);

    loka_error_t error;
    loka_redis_t *redis = loka_redis_new(
        &(loka_redis_options_t){ program.service->loop, url, on_stored, on_refused, &program },
        &error);
    if (redis) {
        loka_activity_t activity = { 0 };
        program.keeper.redis_url = url;
        program.keeper.activity = &activity;
        keeper_start(&program.keeper);
        quarantine_start(url, &activity, (double)turn_limit_ms / 1000);
        serve(&program, redis, &activity, workers);
        quarantine_stop();
        keeper_stop(&program.keeper);
    } else {
        loka_service_refuse(program.service, error.message);
    }
    return loka_service_destroy(&program.service);
}

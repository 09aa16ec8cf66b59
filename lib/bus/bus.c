#include "bus/internal.h"

#include "base/memory.h"

#include <errno.h>
#include <math.h>
#include <time.h>

enum {
    ROUNDS_MAX = 8, /* Then the rest of the loop has its turn. */
    SHARE_MESSAGES = 64,
};

static const double sleep_max_s = 3600;

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

loka_time_t loka_clock_now(void)
{
    return (loka_time_t){ seconds_on(CLOCK_MONOTONIC), seconds_on(CLOCK_REALTIME) };
}

/* Alternates between reading and running until no socket is stirred. The first round takes one
 * message from each, so a lone call is answered before anyone looks for a second. Returns the
 * steady time by which there must be another pass. */
static double pass(loka_bus_t *bus)
{
    const loka_machine_t *machine = &bus->machine;
    double due_s = INFINITY;
    for (int round = 0; round < ROUNDS_MAX; round++) {
        uint64_t inputs = bus->inputs;
        if (machine->set_time)
            machine->set_time(machine->context, loka_clock_now());
        loka_sockets_read(&bus->sockets, round ? SHARE_MESSAGES : 1);
        if (machine->run && (!round || bus->inputs != inputs))
            due_s = machine->run(machine->context);
        if (!bus->sockets.stirred_count)
            return due_s;
    }
    return 0;
}

static void on_alarm(uv_timer_t *alarm)
{
    (void)alarm; /* It only ends the loop's sleep. */
}

static void set_alarm(loka_bus_t *bus, double due_s)
{
    double wait_s = fmin(due_s - seconds_on(CLOCK_MONOTONIC), sleep_max_s);
    uv_update_time(bus->sockets.loop);
    uv_timer_start(&bus->alarm, on_alarm, wait_s > 0 ? (uint64_t)ceil(wait_s * 1000) : 0, 0);
}

static void before_sleep(uv_prepare_t *prepare)
{
    loka_bus_t *bus = prepare->data;
    set_alarm(bus, pass(bus));
}

void loka_bus_drive(loka_bus_t *bus, const loka_machine_t *machine)
{
    bus->machine = *machine;
    uv_prepare_start(&bus->before_sleep, before_sleep);
}

/* The loop runs its timers before it sleeps, so one that is due already would not end the sleep. */
static void on_poll_alarm(uv_timer_t *alarm)
{
    uv_stop(alarm->loop);
}

static void sleep_until(loka_bus_t *bus, double due_s)
{
    double wait_s = fmin(due_s - seconds_on(CLOCK_MONOTONIC), sleep_max_s);
    if (wait_s > 0) {
        uv_update_time(bus->sockets.loop);
        uv_timer_start(&bus->alarm, on_poll_alarm, (uint64_t)ceil(wait_s * 1000), 0);
    }
    uv_run(bus->sockets.loop, wait_s > 0 ? UV_RUN_ONCE : UV_RUN_NOWAIT);
    uv_timer_stop(&bus->alarm);
}

void loka_bus_poll(loka_bus_t *bus, double timeout_s)
{
    uv_prepare_stop(&bus->before_sleep);
    uint64_t inputs = bus->inputs;
    double until_s = seconds_on(CLOCK_MONOTONIC) + timeout_s;
    double due_s = pass(bus);
    /* Even with input in hand the loop must look once, or a busy link would starve the others. */
    do {
        until_s = bus->inputs == inputs ? fmin(until_s, due_s) : 0;
        sleep_until(bus, until_s);
        due_s = pass(bus);
    } while (bus->inputs == inputs && seconds_on(CLOCK_MONOTONIC) < until_s);

    /* For a program that waits on the loop's descriptor. */
    if (bus->sockets.stirred_count)
        uv_async_send(&bus->unfinished);
}

loka_bus_t *loka_bus_new(const loka_bus_options_t *options, loka_error_t *error)
{
    void *context = zmq_ctx_new();
    if (!context) {
        loka_error_set(error, LOKA_FAILED, "cannot start ZeroMQ: %s", zmq_strerror(errno));
        return NULL;
    }
    loka_bus_t *bus = LOKA_NEW(loka_bus_t);
    bus->sockets = (loka_sockets_t){ .loop = options->loop, .context = context };
    TAILQ_INIT(&bus->sockets.stirred);
    bus->gate.options = *options;
    loka_bus_open_network(bus);

    uv_prepare_init(options->loop, &bus->before_sleep);
    uv_timer_init(options->loop, &bus->alarm);
    uv_async_init(options->loop, &bus->unfinished, NULL);
    bus->before_sleep.data = bus->alarm.data = bus->unfinished.data = bus;
    bus->open_handles = 3;
    return bus;
}

static void on_closed(uv_handle_t *handle)
{
    loka_bus_t *bus = handle->data;
    if (!--bus->open_handles)
        free(bus);
}

void loka_bus_destroy(loka_bus_t **bus)
{
    loka_bus_t *self = *bus;
    if (!self)
        return;
    *bus = NULL;
    loka_bus_close_network(self);
    while (zmq_ctx_term(self->sockets.context) != 0 && errno == EINTR)
        continue;
    uv_close((uv_handle_t *)&self->before_sleep, on_closed);
    uv_close((uv_handle_t *)&self->alarm, on_closed);
    uv_close((uv_handle_t *)&self->unfinished, on_closed);
}

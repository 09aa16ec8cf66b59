/* One `process:` entry on the node that owns it: the child, and the end of its output. */
#ifndef LOKA_NODE_PROCESS_H
#define LOKA_NODE_PROCESS_H

#include "delivery/courier.h"
#include "service/child.h"
#include "service/service.h"

#define PROCESS_GRACE_S 2.0 /* From SIGTERM to SIGKILL. */

typedef struct {
    char *name;
    loka_value_t entry; /* {command, env, host, folder}; void once it has left the world. */
    const loka_service_t *service;
    loka_courier_t *courier;
    loka_child_t *child;
    bool is_stopping;
    double start_at_s;

    enum { OUTPUT_UNREAD, OUTPUT_READING, OUTPUT_KEPT, OUTPUT_NEW } output_state;
    bool is_storing;
    loka_buffer_t output;
    int64_t output_end; /* How many bytes there have ever been. */
} process_t;

process_t *process_new(const char *name, const loka_service_t *service, loka_courier_t *courier);
/* Once it is idle, or its courier has gone. */
void process_free(process_t *process);

/* Starts or stops the child as far as is due, and stores new output. */
void process_tend(process_t *process, bool is_wanted, double now_s);
/* No child runs, and all its output has been sent. */
bool process_is_idle(const process_t *process);

#endif

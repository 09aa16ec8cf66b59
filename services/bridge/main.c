/* loka-bridge: admits clients, passes on their calls, and shows them their environments. */
#include "bridge.h"
#include "server.h"

#include "base/log.h"
#include "value/check.h"

typedef struct {
    const char *address, *origins;
    long port, clients_max;
    loka_service_t *service;
    bridge_t *bridge;
    server_t *server;
    loka_arena_t details;
} program_t;

static bool admits(void *context, const char *key)
{
    program_t *program = context;
    return bridge_admits(program->bridge, key);
}

static void on_signal(void *context)
{
    program_t *program = context;
    server_stop_listening(program->server);
    bridge_leave(program->bridge);
}

static const char *page_url(program_t *program)
{
    const listener_t *listener = server_listener(program->server);
    const char *host = listener->is_everywhere ? program->service->host : program->address;
    bool is_six = strchr(host, ':');
    return loka_arena_format(&program->details, "http://%s%s%s:%d/", is_six ? "[" : "", host,
                             is_six ? "]" : "", listener->port);
}

/* A token is proved by CURVE, which only tcp:// has. NULL on failure. */
static const char *client_endpoint(program_t *program, loka_error_t *error)
{
    loka_service_t *service = program->service;
    if (strncmp(service->calls, "tcp://", strlen("tcp://")) == 0)
        return service->calls;
    const char *address = strchr(program->address, ':') ? "127.0.0.1" : program->address;
    const char *bound = loka_bus_serve_calls(
        service->bus, loka_arena_format(&program->details, "tcp://%s:*", address), error);
    return bound ? loka_service_advertise(service, bound) : NULL;
}

static bool open_doors(program_t *program, loka_error_t *error)
{
    if (server_open(program->server, error) != LOKA_OK)
        return false;
    const char *endpoint = client_endpoint(program, error), *url = page_url(program);
    if (!endpoint)
        return false;

    const loka_service_t *service = program->service;
    loka_arena_t *arena = &program->details;
    loka_value_t details = loka_value_with(arena, service->details, "url", loka_text(url));
    details = loka_value_with(arena, details, "client_endpoint", loka_text(endpoint));
    details =
        loka_value_with(arena, details, "client_key", loka_text(service->cluster.keys.public_key));
    bridge_set_details(program->bridge, details);
    loka_log_line(LOKA_LOG_INFO, "serving %s", url);
    return true;
}

int main(int argc, char **argv)
{
    program_t program = { .origins = "" };
    const loka_setting_t settings[] = {
        { "port", "PORT", "Of the pages and WebSockets; 0 picks one", "7400",
          .number = &program.port, .most = UINT16_MAX },
        { "bind", "ADDRESS", "Where that port listens; 0.0.0.0 is everywhere", "127.0.0.1",
          .text = &program.address },
        { "origin", "ORIGINS", "Proxies and other sites whose pages may connect, between commas",
          .text = &program.origins },
        { "clients", "COUNT", "How many clients it admits at once", "10000",
          .number = &program.clients_max, .least = 1, .most = 30000 },
        { NULL },
    };
    const loka_service_options_t options = {
        .name = "loka-bridge",
        .summary = "Lets browsers and programs with a token into a Loka cluster.",
        .settings = settings,
        .publishes = true,
        .frame_max = BATCH_BYTES_MAX,
        .admits = admits,
        .on_signal = on_signal,
        .context = &program,
    };
    program.service = loka_service_new(&options, argc, argv);
    program.bridge = bridge_new(program.service, (size_t)program.clients_max);
    program.server = server_new(&(server_options_t){
        .loop = program.service->loop,
        .address = program.address,
        .origins = program.origins,
        .port = (int)program.port,
        .sockets = bridge_sockets(program.bridge),
        .machine = bridge_machine(program.bridge),
    });

    loka_error_t error;
    if (!open_doors(&program, &error))
        loka_service_refuse(program.service, error.message);
    loka_service_run(program.service, bridge_machine(program.bridge));

    server_close(program.server);
    bridge_destroy(&program.bridge);
    int status = loka_service_destroy(&program.service);
    server_destroy(&program.server);
    loka_arena_free(&program.details);
    return status;
}

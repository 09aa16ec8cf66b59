#include "local/services.h"

#include "base/status.h"
#include "local/data.h"
#include "local/redis.h"
#include "service/secrets.h"
#include "world/files.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

enum { WORDS_MAX = 24, LETTERS = 26 };

/* Listens on `*port`, or on a free one, which it then names. The caller closes the result. */
static int hold_port(const char *address, long *port)
{
    struct sockaddr_in place;
    socklen_t size = sizeof place;
    uv_ip4_addr(address, (int)*port, &place);
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    if (bind(listener, (struct sockaddr *)&place, size) != 0 || listen(listener, 1) != 0 ||
        getsockname(listener, (struct sockaddr *)&place, &size) != 0) {
        int cause = errno;
        close(listener);
        errno = cause;
        return -1;
    }
    *port = ntohs(place.sin_port);
    return listener;
}

/* The address of the first interface that leads somewhere. */
static const char *lan_address(loka_arena_t *arena)
{
    char text[INET_ADDRSTRLEN] = "127.0.0.1";
    uv_interface_address_t *interfaces = NULL;
    int count = 0;
    uv_interface_addresses(&interfaces, &count);
    for (int i = count - 1; i >= 0; i--)
        if (!interfaces[i].is_internal && interfaces[i].address.address4.sin_family == AF_INET)
            uv_ip4_name(&interfaces[i].address.address4, text, sizeof text);
    uv_free_interface_addresses(interfaces, count);
    return loka_arena_format(arena, "%s", text);
}

/* All are held at once, so that no two are the same. */
static loka_status_t choose_ports(loka_arena_t *arena, layout_t *layout, loka_error_t *error)
{
    int held[NAMING_MAX + 1], count = 0;
    loka_status_t status = LOKA_OK;
    for (long i = -1; i < (layout->uses_tcp ? layout->naming_count : 0) && status == LOKA_OK; i++) {
        long free_port = 0, *port = i < 0 ? &layout->port : &free_port;
        int listener = hold_port(layout->address, port);
        if (listener >= 0)
            held[count++] = listener;
        else if (errno == EADDRINUSE)
            status = loka_error_set(error, LOKA_FAILED,
                                    "port %ld is already in use; choose another with --port, or "
                                    "--port 0 for any free one",
                                    *port);
        else
            status = loka_error_set(error, LOKA_FAILED, "cannot listen on port %ld: %s", *port,
                                    strerror(errno));
        if (i >= 0)
            layout->naming[i] = loka_arena_format(arena, "tcp://%s:%ld", layout->host, *port);
    }
    while (count > 0)
        close(held[--count]);
    return status;
}

static char *ipc_endpoint(loka_arena_t *arena, const layout_t *layout, const char *slot,
                          const char *ending)
{
    return loka_arena_format(arena, "ipc://%s/%s%s", layout->sockets, slot, ending);
}

loka_status_t layout_prepare(loka_arena_t *arena, layout_t *layout, loka_error_t *error)
{
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return loka_file_fail(error, "read", "/proc/self/exe");
    layout->programs = loka_folder_of(arena, self);
    layout->sockets = data_sockets(arena);
    layout->address = layout->is_on_lan ? "0.0.0.0" : "127.0.0.1";
    layout->host = layout->is_on_lan ? lan_address(arena) : layout->address;
    for (long i = 0; i < layout->naming_count; i++)
        layout->naming[i] =
            ipc_endpoint(arena, layout, slot_name(arena, ROLE_NAMING, (size_t)i), "");
    return choose_ports(arena, layout, error);
}

loka_status_t layout_write_cluster_file(loka_arena_t *arena, const layout_t *layout,
                                        loka_error_t *error)
{
    const char *kept = loka_arena_format(arena, "%s/keys.json", layout->world);
    loka_cluster_file_t file = { (char **)layout->naming }, old;
    if (loka_cluster_file_read(kept, &old, NULL) == LOKA_OK) {
        file.keys = old.keys;
        loka_cluster_file_free(&old);
    } else {
        loka_keys_generate(&file.keys);
        LOKA_TRY(loka_cluster_file_write(kept, &file, error));
    }
    return loka_cluster_file_write(data_path(arena, "cluster.json"), &file, error);
}

const char *slot_name(loka_arena_t *arena, role_t role, size_t index)
{
    static const char *const names[] = { "redis", "naming", "node", "bridge", "apply" };
    if (role != ROLE_NAMING && role != ROLE_NODE)
        return names[role];
    char letters[] = { (char)('a' - 1 + index / LETTERS), (char)('a' + index % LETTERS), 0 };
    return loka_arena_format(arena, "%s-%s", names[role], letters + (index < LETTERS));
}

typedef struct {
    const char **words;
    size_t count;
} line_t;

static void add(line_t *line, const char *first, const char *second)
{
    line->words[line->count++] = first;
    line->words[line->count++] = second;
    line->words[line->count] = NULL;
}

static void add_service(loka_arena_t *arena, const layout_t *layout, role_t role, size_t index,
                        line_t *line)
{
    const char *slot = slot_name(arena, role, index);
    const char *any_port = loka_arena_format(arena, "tcp://%s:*", layout->address);
    const char *listen = layout->uses_tcp ? any_port : ipc_endpoint(arena, layout, slot, "");
    if (role == ROLE_NAMING && layout->uses_tcp)
        listen = loka_arena_format(arena, "tcp://%s%s", layout->address,
                                   strrchr(layout->naming[index], ':'));
    add(line, "--slot", slot);
    add(line, "--advertise", layout->host);
    add(line, "--listen", listen);
    if (role != ROLE_NAMING)
        add(line, "--publish",
            layout->uses_tcp ? any_port : ipc_endpoint(arena, layout, slot, ".stream"));
    if (role == ROLE_NODE)
        add(line, "--host-label", "*");
    if (role == ROLE_BRIDGE) {
        add(line, "--port", loka_arena_format(arena, "%ld", layout->port));
        add(line, "--bind", layout->address);
    } else {
        add(line, "--redis",
            loka_arena_format(arena, "unix://%s", redis_socket(arena, layout->sockets)));
    }
}

const char *const *slot_command(loka_arena_t *arena, const layout_t *layout, role_t role,
                                size_t index, const char *source)
{
    static const char *const programs[] = { NULL, "loka-naming", "loka-node", "loka-bridge",
                                            "loka" };
    if (role == ROLE_REDIS)
        return redis_command(arena, layout->world, redis_socket(arena, layout->sockets));
    line_t line = { LOKA_ARENA_NEW(arena, const char *, WORDS_MAX), 1 };
    line.words[0] = loka_arena_format(arena, "%s/%s", layout->programs, programs[role]);
    if (role == ROLE_APPLY) {
        add(&line, "apply", source);
        line.words[line.count++] = "--retry";
    } else {
        add_service(arena, layout, role, index, &line);
    }
    add(&line, "--cluster", data_path(arena, "cluster.json"));
    return line.words;
}

#include "links.h"

#include "base/log.h"
#include "base/map.h"
#include "bus/cluster_file.h"
#include "delivery/desk.h"

#include <stdio.h>

typedef struct {
    connection_t connection; /* First, so that a connection is its link. */
    links_t *all;
    uint64_t id;
    char key[LOKA_KEY_TEXT_SIZE];
    session_t *session;
} link_t;

struct links {
    loka_desk_t *desk;
    sessions_t *sessions;
    loka_map_t by_id;
    LOKA_ARRAY(uint64_t) cut;
    const char *sender_key; /* While a batch is being read. */
};

static void reply(connection_t *connection, uint64_t id, loka_status_t status, loka_slice_t value)
{
    const link_t *link = (link_t *)connection;
    loka_desk_reply(link->all->desk, (loka_origin_t){ link->id, id }, status, value);
}

static void push(connection_t *connection, loka_slice_t frame)
{
    const link_t *link = (link_t *)connection;
    loka_desk_push_frame(link->all->desk, link->id, frame);
}

static size_t backlog(const connection_t *connection)
{
    const link_t *link = (const link_t *)connection;
    return loka_desk_backlog(link->all->desk, link->id);
}

static void set_paused(connection_t *connection, bool paused)
{
    const link_t *link = (link_t *)connection;
    loka_desk_pause(link->all->desk, link->id, paused);
}

static void cut(connection_t *connection, const char *reason)
{
    const link_t *link = (link_t *)connection;
    loka_log_line(LOKA_LOG_DEBUG, "cut a ZeroMQ client: %s", reason);
    LOKA_PUSH(link->all->cut, link->id);
}

static const connection_type_t link_type = { reply, push, backlog, set_paused, cut };

static void on_call(void *context, const loka_request_t *request)
{
    links_t *links = context;
    link_t *link = loka_map_get(&links->by_id, request->origin.link);
    if (!link) {
        link = LOKA_NEW(link_t);
        *link = (link_t){ { &link_type }, links, request->origin.link };
        snprintf(link->key, sizeof link->key, "%s", links->sender_key);
        link->session = session_new(links->sessions, &link->connection, link->key);
        loka_map_put(&links->by_id, link->id, link);
    }
    session_take_call(link->session, request);
}

static void free_link(link_t *link)
{
    if (link)
        session_destroy(&link->session);
    free(link);
}

static void on_forgotten(void *context, uint64_t id)
{
    links_t *links = context;
    free_link(loka_map_remove(&links->by_id, id));
}

links_t *links_new(const loka_network_t *network, sessions_t *sessions, uint64_t seed)
{
    links_t *links = LOKA_NEW(links_t);
    links->sessions = sessions;
    links->desk =
        loka_desk_new(&(loka_desk_options_t){ network, seed, links, on_call, on_forgotten });
    return links;
}

void links_destroy(links_t **links)
{
    links_t *self = *links;
    if (!self)
        return;
    loka_desk_destroy(&self->desk);
    link_t *link;
    LOKA_MAP_EACH (link, &self->by_id)
        free_link(link);
    loka_map_free(&self->by_id);
    free(self->cut.items);
    free(self);
    *links = NULL;
}

void links_set_time(links_t *links, double now_s)
{
    loka_desk_set_time(links->desk, now_s);
}

void links_receive(links_t *links, uint64_t link, const char *key, loka_slice_t batch)
{
    /* Clients pick their own routing ids, so one could pick another's. */
    links->sender_key = key ? key : "";
    const link_t *known = loka_map_get(&links->by_id, link);
    if (!known || strcmp(known->key, links->sender_key) == 0)
        loka_desk_receive(links->desk, link, batch);
}

void links_close(links_t *links)
{
    loka_desk_close(links->desk);
}

double links_run(links_t *links)
{
    double due_s = loka_desk_run(links->desk);
    LOKA_EACH (id, links->cut) {
        loka_desk_forget(links->desk, *id);
        on_forgotten(links, *id);
    }
    links->cut.count = 0;
    return due_s;
}

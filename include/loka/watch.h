/* libloka: watches events and poses, with a cluster key or a token.
 *
 *     static void print(void *context, const loka_watched_t *event) { puts(event->source); }
 *
 *     loka_watch_t *watch =
 *         loka_watch_new(client, &(loka_watch_options_t){ "hall/", .on_event = print }, &error);
 *     while (watch)
 *         loka_client_poll(client, 1);
 *
 * Delivery is live only. Callbacks run inside the client's functions, as those of calls do. */
#ifndef LOKA_WATCH_H
#define LOKA_WATCH_H

#include <loka/client.h>

#define LOKA_POSE_EVENT "loka.pose" /* Its value is the source's pose, within its parent. */
#define LOKA_MARK_EVENT "loka.mark" /* Its value is the marker's text. */
#define LOKA_MARK_TOPIC "/loka/loka.mark/"

typedef struct loka_watch loka_watch_t;

/* It dies when the callback returns. */
typedef struct {
    const char *environment; /* "" for none. */
    const char *source, *event;
    loka_value_t value;
    double time_s;     /* Since 1970, on the source's node. */
    uint64_t sequence; /* Counts this source's events of this name, from 1; 0 for Loka's own. */
} loka_watched_t;

typedef struct {
    /* Any start of `ENVIRONMENT/SOURCE/EVENT/`; NULL or "" for all. With a visitor's token, or one
     * for an environment, it must start with a whole `ENVIRONMENT/`. */
    const char *prefix;
    bool poses; /* Also every change of pose, exactly, as the event LOKA_POSE_EVENT. */
    void (*on_event)(void *context, const loka_watched_t *event);
    void (*on_gap)(void *context, const char *cause); /* Optional: some may have been lost. */
    void *context;
} loka_watch_options_t;

/* Waits, for the client's timeout at most, until whatever is produced from now on will arrive.
 * Events may come before it returns. NULL on failure, and when called from a callback. */
LOKA_API loka_watch_t *loka_watch_new(loka_client_t *client, const loka_watch_options_t *options,
                                      loka_error_t *error);
/* May be called from a callback. Clears `*watch`. Watches that are left end with their client. */
LOKA_API void loka_watch_destroy(loka_watch_t **watch);

/* Puts a marker into every recording that is being made, and waits. For builders. */
LOKA_API loka_status_t loka_client_mark(loka_client_t *client, const char *text,
                                        loka_error_t *error);

#endif

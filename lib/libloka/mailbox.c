#include <loka/mailbox.h>

#include "base/buffer.h"
#include "base/memory.h"

struct loka_mailbox {
    loka_buffer_t letters;
    bool ends_with_gap;
};

typedef struct {
    loka_mailbox_t *mailbox;
    int64_t tag;
} address_t;

loka_mailbox_t *loka_mailbox_new(void)
{
    return LOKA_NEW(loka_mailbox_t);
}

void loka_mailbox_destroy(loka_mailbox_t **mailbox)
{
    if (*mailbox)
        loka_buffer_free(&(*mailbox)->letters);
    free(*mailbox);
    *mailbox = NULL;
}

static void post(loka_mailbox_t *mailbox, loka_value_t letter)
{
    char *json = loka_value_to_json(letter);
    loka_buffer_print(&mailbox->letters, "%s\n", json);
    free(json);
}

const char *loka_mailbox_take(loka_mailbox_t *mailbox)
{
    const char *letters = mailbox->letters.size ? (const char *)mailbox->letters.data : "";
    mailbox->letters.size = 0;
    return letters;
}

static void on_reply(void *context, loka_value_t result, const loka_error_t *error)
{
    address_t *address = context;
    loka_value_t tag = loka_int(address->tag);
    post(address->mailbox,
         error
             ? LOKA_MAP_OF({ "tag", tag }, { "error", loka_text(loka_status_name(error->status)) },
                           { "message", loka_text(error->message) })
             : LOKA_MAP_OF({ "tag", tag }, { "result", result }));
    free(address);
}

void loka_mailbox_call(loka_mailbox_t *mailbox, loka_client_t *client, const char *name,
                       const char *method, loka_value_t arguments, int64_t tag)
{
    address_t address = { mailbox, tag };
    loka_client_call(client, name, method, arguments, on_reply,
                     loka_heap_copy(&address, sizeof address));
}

static void on_gap(void *context, const char *cause)
{
    loka_mailbox_t *mailbox = context;
    if (!mailbox->ends_with_gap || !mailbox->letters.size)
        post(mailbox, LOKA_MAP_OF({ "gap", loka_text(cause) }));
    mailbox->ends_with_gap = true;
}

static void on_event(void *context, const loka_watched_t *event)
{
    loka_mailbox_t *mailbox = context;
    if (mailbox->letters.size >= LOKA_MAILBOX_MAX) {
        on_gap(mailbox, "too many events came and were not read");
        return;
    }
    mailbox->ends_with_gap = false;
    post(mailbox,
         LOKA_MAP_OF({ "environment", loka_text(event->environment) },
                     { "source", loka_text(event->source) }, { "event", loka_text(event->event) },
                     { "value", event->value }, { "time", loka_float(event->time_s) },
                     { "sequence", loka_int((int64_t)event->sequence) }));
}

loka_watch_t *loka_mailbox_watch(loka_mailbox_t *mailbox, loka_client_t *client, const char *prefix,
                                 bool poses, loka_error_t *error)
{
    return loka_watch_new(
        client, &(loka_watch_options_t){ prefix, poses, on_event, on_gap, mailbox }, error);
}

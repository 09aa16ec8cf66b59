/* For bindings: replies and watched events as JSON, with no callbacks. An interpreter that is
 * called back from C has nowhere to raise an exception, so it would lose Ctrl-C. */
#ifndef LOKA_MAILBOX_H
#define LOKA_MAILBOX_H

#include <loka/watch.h>

typedef struct loka_mailbox loka_mailbox_t;

enum { LOKA_MAILBOX_MAX = 64 << 20 }; /* Bytes. Past that, events are dropped, and the gap told. */

LOKA_API loka_mailbox_t *loka_mailbox_new(void);
/* After its calls and watches have ended. Clears `*mailbox`. */
LOKA_API void loka_mailbox_destroy(loka_mailbox_t **mailbox);

/* As loka_client_call. Its letter is {tag, result} or {tag, error, message}. */
LOKA_API void loka_mailbox_call(loka_mailbox_t *mailbox, loka_client_t *client, const char *name,
                                const char *method, loka_value_t arguments, int64_t tag);
/* As loka_watch_new. Its letters are {environment, source, event, value, time, sequence} or {gap}.
 */
LOKA_API loka_watch_t *loka_mailbox_watch(loka_mailbox_t *mailbox, loka_client_t *client,
                                          const char *prefix, bool poses, loka_error_t *error);

/* The letters that have come, one a line. They hold until the client is next used. */
LOKA_API const char *loka_mailbox_take(loka_mailbox_t *mailbox);

#endif

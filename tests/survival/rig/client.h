/* Calls from the test's own thread, to the cluster in $LOKA_DATA. Results need no freeing. */
#ifndef LOKA_TESTS_RIG_CLIENT_H
#define LOKA_TESTS_RIG_CLIENT_H

#include "base/memory.h"
#include "support/support.h"

#include <loka/client.h>

/* Made on first use. */
loka_client_t *client(void);
void client_close(void);

/* The call must succeed. `arguments` is a JSON list. */
loka_value_t ask(const char *name, const char *method, const char *arguments);
loka_status_t try_to(const char *name, const char *method, const char *arguments);
/* These three are for reading, and ask again while the outcome is unknown. */
loka_value_t insist(const char *name, const char *method, const char *arguments);
loka_value_t get(const char *name, const char *attribute);
const char *where(const char *name);
/* `more` is the rest of the description, as members of a JSON object. */
void create(const char *name, const char *more);
void migrate(const char *name, const char *node_id);

typedef struct {
    bool is_over;
    loka_status_t status;
    int64_t result;
} pending_t;

/* Starts a call. Polling client() fills `pending`. */
void begin(pending_t *pending, const char *name, const char *method, const char *arguments);
void await(const pending_t *pending);

/* The context of count_outcome. */
typedef struct {
    size_t answered, failed;
    loka_error_t first_error;
} outcomes_t;

loka_on_reply_t count_outcome;
/* Waits for every call in flight, none of which may have failed. */
void finish_without_error(loka_client_t *caller, const outcomes_t *outcomes);

/* Makes the counters c0, c1 and so on, each of which starts at its own number. */
void create_counters(loka_client_t *caller, int count);
void assert_counters_untouched(int count);

/* A new world folder with that file, and those of tests/survival/components, ending with NULL. */
const char *world_with(const char *yaml, const char *const *components);

#endif

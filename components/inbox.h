/* What waits at a module's proxy until its program has taken it.
 *
 * It is on the heap, where a failed turn cannot undo it, so handlers change it last. Attributes
 * would let a builder forge a call from an admin, and would be copied whole for each event. */
#ifndef LOKA_COMPONENTS_INBOX_H
#define LOKA_COMPONENTS_INBOX_H

#include <loka/component.h>

enum {
    INBOX_ITEMS_MAX = 1024,
    INBOX_BYTES_MAX = 1 << 20,
    INBOX_DEPTH_MAX = LOKA_DEPTH_MAX - 7, /* Leaves room for what a snapshot wraps round it. */
    INBOX_OPEN_MAX = 4096,
};

typedef struct {
    loka_value_t content; /* [NAME, VALUE, SOURCE, ROLE] */
    loka_ticket_t ticket; /* 0 for an event. */
    int64_t missed;       /* Events lost just before this one. */
    size_t size;
} inbox_item_t;

typedef struct {
    inbox_item_t items[INBOX_ITEMS_MAX];
    size_t count, bytes;
    size_t handed;                      /* How many of the first have been sent to the program. */
    int64_t taken;                      /* How many before those it has acknowledged. */
    int64_t lost;                       /* Events that no item tells of yet. */
    loka_ticket_t open[INBOX_OPEN_MAX]; /* Calls handed over and not answered, oldest first. */
    size_t open_count;
} inbox_t;

inbox_t *inbox_new(void);
void inbox_free(inbox_t *inbox);

/* Whether an empty inbox would hold it. */
bool inbox_fits(loka_value_t content);
/* False when there is no room. An event pushes out the oldest that are not handed over. */
bool inbox_add(inbox_t *inbox, loka_value_t content, loka_ticket_t ticket, int64_t missed);
void inbox_remove(inbox_t *inbox, size_t first, size_t count);
/* Every item, as [CONTENT, TICKET, MISSED]. */
loka_value_t inbox_hand_over(inbox_t *inbox, loka_turn_t *turn);
/* False when the call is not open. */
bool inbox_close_call(inbox_t *inbox, loka_ticket_t ticket);

loka_value_t inbox_save(const inbox_t *inbox, loka_turn_t *turn);
void inbox_restore(inbox_t *inbox, loka_value_t saved);

#endif

#include "inbox.h"

#include <stdlib.h>

inbox_t *inbox_new(void)
{
    inbox_t *inbox = calloc(1, sizeof *inbox);
    if (!inbox)
        abort();
    return inbox;
}

void inbox_free(inbox_t *inbox)
{
    if (inbox)
        inbox_remove(inbox, 0, inbox->count);
    free(inbox);
}

/* Never less than it takes to travel. */
static size_t size_of(loka_value_t value)
{
    size_t size = value.type >= LOKA_VEC3 && value.type <= LOKA_POSE ? 96 : sizeof value;
    if (value.type == LOKA_TEXT || value.type == LOKA_BYTES)
        size += value.count;
    for (size_t i = 0; value.type == LOKA_LIST && i < value.count; i++)
        size += size_of(value.items[i]);
    for (size_t i = 0; value.type == LOKA_MAP && i < value.count; i++)
        size += size_of(loka_text(value.entries[i].key)) + size_of(value.entries[i].value);
    return size;
}

void inbox_remove(inbox_t *inbox, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) {
        inbox->bytes -= inbox->items[i].size;
        loka_value_free(&inbox->items[i].content);
    }
    inbox->count -= count;
    memmove(inbox->items + first, inbox->items + first + count,
            (inbox->count - first) * sizeof *inbox->items);
}

static bool has_room(const inbox_t *inbox, size_t size)
{
    return inbox->count < INBOX_ITEMS_MAX && inbox->bytes + size <= INBOX_BYTES_MAX;
}

static bool is_shallow(loka_value_t value, int depth)
{
    if (value.type < LOKA_VEC3)
        return true;
    bool is_within = depth >= (value.type == LOKA_POSE ? 2 : 1);
    for (size_t i = 0; value.type >= LOKA_LIST && is_within && i < value.count; i++)
        is_within = is_shallow(value.type == LOKA_LIST ? value.items[i] : value.entries[i].value,
                               depth - 1);
    return is_within;
}

bool inbox_fits(loka_value_t content)
{
    return is_shallow(content, INBOX_DEPTH_MAX) && size_of(content) <= INBOX_BYTES_MAX;
}

bool inbox_add(inbox_t *inbox, loka_value_t content, loka_ticket_t ticket, int64_t missed)
{
    if (!inbox_fits(content))
        return false;
    size_t size = size_of(content);
    for (size_t i = inbox->handed; !ticket && !has_room(inbox, size) && i < inbox->count;) {
        if (inbox->items[i].ticket) {
            i++;
            continue;
        }
        inbox->lost += 1 + inbox->items[i].missed;
        inbox_remove(inbox, i, 1);
    }
    if (!has_room(inbox, size))
        return false;
    inbox->items[inbox->count++] = (inbox_item_t){ loka_value_copy(content), ticket, missed, size };
    inbox->bytes += size;
    return true;
}

static void close_at(inbox_t *inbox, size_t index)
{
    memmove(inbox->open + index, inbox->open + index + 1,
            (--inbox->open_count - index) * sizeof *inbox->open);
}

bool inbox_close_call(inbox_t *inbox, loka_ticket_t ticket)
{
    for (size_t i = 0; i < inbox->open_count; i++) {
        if (inbox->open[i] == ticket) {
            close_at(inbox, i);
            return true;
        }
    }
    return false;
}

static loka_value_t list_items(const inbox_t *inbox, loka_turn_t *turn)
{
    loka_value_t *items = loka_allocate(turn, inbox->count * sizeof *items);
    for (size_t i = 0; i < inbox->count; i++) {
        loka_value_t *fields = loka_allocate(turn, 3 * sizeof *fields);
        fields[0] = inbox->items[i].content;
        fields[1] = loka_int(inbox->items[i].ticket);
        fields[2] = loka_int(inbox->items[i].missed);
        items[i] = loka_list(fields, 3);
    }
    return loka_list(items, inbox->count);
}

loka_value_t inbox_hand_over(inbox_t *inbox, loka_turn_t *turn)
{
    for (; inbox->handed < inbox->count; inbox->handed++) {
        inbox_item_t *item = &inbox->items[inbox->handed];
        if (!item->ticket) {
            item->missed += inbox->lost;
            inbox->lost = 0;
            continue;
        }
        if (inbox->open_count == INBOX_OPEN_MAX)
            close_at(inbox, 0);
        inbox->open[inbox->open_count++] = item->ticket;
    }
    return list_items(inbox, turn);
}

loka_value_t inbox_save(const inbox_t *inbox, loka_turn_t *turn)
{
    loka_value_t *open = loka_allocate(turn, inbox->open_count * sizeof *open);
    for (size_t i = 0; i < inbox->open_count; i++)
        open[i] = loka_int(inbox->open[i]);
    const loka_entry_t entries[] = {
        { "items", list_items(inbox, turn) },
        { "handed", loka_int((int64_t)inbox->handed) },
        { "taken", loka_int(inbox->taken) },
        { "lost", loka_int(inbox->lost) },
        { "open", loka_list(open, inbox->open_count) },
    };
    return loka_map(memcpy(loka_allocate(turn, sizeof entries), entries, sizeof entries),
                    sizeof entries / sizeof *entries);
}

void inbox_restore(inbox_t *inbox, loka_value_t saved)
{
    loka_value_t items = loka_value_get(saved, "items"), open = loka_value_get(saved, "open");
    for (size_t i = 0; i < items.count && i < INBOX_ITEMS_MAX; i++) {
        loka_value_t item = loka_value_at(items, i), content = loka_value_at(item, 0);
        inbox->items[inbox->count++] =
            (inbox_item_t){ loka_value_copy(content), loka_value_int(loka_value_at(item, 1), 0),
                            loka_value_int(loka_value_at(item, 2), 0), size_of(content) };
        inbox->bytes += inbox->items[i].size;
    }
    for (size_t i = 0; i < open.count && i < INBOX_OPEN_MAX; i++)
        inbox->open[inbox->open_count++] = loka_value_int(loka_value_at(open, i), 0);
    size_t handed = (size_t)loka_value_int(loka_value_get(saved, "handed"), 0);
    inbox->handed = handed < inbox->count ? handed : inbox->count;
    inbox->taken = loka_value_int(loka_value_get(saved, "taken"), 0);
    inbox->lost = loka_value_int(loka_value_get(saved, "lost"), 0);
}

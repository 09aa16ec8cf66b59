/* Redis's append-only log after a power cut. Redis mends a log that merely stops short, but a file
 * system may also leave zeros or old bytes where the last write should have gone. */
#ifndef LOKA_CLI_LOCAL_APPEND_LOG_H
#define LOKA_CLI_LOCAL_APPEND_LOG_H

#include "base/arena.h"

/* While Redis is not running in `folder`. Cuts a torn end off its log, keeps those bytes in a file
 * beside it, and says how many there were. They were never acknowledged, as Redis answers only once
 * a write is on disk. Fails, and changes nothing, when whole records follow the damage. */
loka_status_t append_log_mend(loka_arena_t *arena, const char *folder, size_t *cut_size,
                              loka_error_t *error);

#endif

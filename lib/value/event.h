/* Events as outside tools see them. */
#ifndef LOKA_VALUE_EVENT_H
#define LOKA_VALUE_EVENT_H

#include <loka/watch.h>

/* The line that `loka watch` prints, without its newline, for free(). */
char *loka_watched_to_json(const loka_watched_t *event);

/* x, y, z, qx, qy, qz and qw, untouched, when the value is a map of `position` and `rotation` and
 * of nothing else. */
bool loka_pose_numbers(loka_value_t value, double out[7]);

#endif

/* The time, as logic is told it. */
#ifndef LOKA_BASE_TIME_H
#define LOKA_BASE_TIME_H

typedef struct {
    double steady_s; /* Never steps: for deadlines and timers. */
    double wall_s;   /* Since 1970: for what other processes will read. */
} loka_time_t;

#endif

/* What every benchmark shares: processes, rounds and the report.
 *
 * A contender starts its own processes for each round, and the harness ends them after it, so
 * rounds are independent and nothing idles beside the one that is measured. */
#ifndef LOKA_BENCH_HARNESS_H
#define LOKA_BENCH_HARNESS_H

#include "base/memory.h"

#include <loka/value.h>

typedef struct {
    long rounds, seconds, entities;
} bench_settings_t;

extern bench_settings_t bench_settings;

/* Says why, and exits with 1. Every process that was started ends too. */
_Noreturn LOKA_PRINTF(1) void bench_fail(const char *format, ...);
/* Text that lasts as long as the program. */
LOKA_PRINTF(1) const char *bench_format(const char *format, ...);
double bench_now_s(void);

/* Processes. */

typedef struct bench_process bench_process_t;

#define BENCH_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Empty at the start of each round, and on the build's disk, since /tmp may be memory. */
const char *bench_folder(void);
/* On loopback. */
int bench_free_port(void);
const char *bench_password(void);
/* Its output goes to LABEL.log in that folder. A failing exit fails the benchmark. */
bench_process_t *bench_start(const char *label, const char *const *words);
/* Waits for its next line that contains `text`, and returns what follows that. */
const char *bench_await(bench_process_t *process, const char *text);
/* Waits about that long, and keeps the logs flowing. */
void bench_pause(double seconds);
int bench_pid(const bench_process_t *process);
/* With SIGKILL. Each returns when they have gone. */
void bench_kill(bench_process_t *process);
void bench_kill_all(void);
/* Used so far by this process and by those that it started and that still run. */
double bench_cpu_s(void);
/* Ends every process, and empties the folder. */
void bench_clear(void);

/* Rounds. */

typedef struct {
    double figure;
    double cpu_us; /* For each call, over all processes; 0 when it does not apply. */
} bench_sample_t;

typedef struct {
    const char *name;
    bench_sample_t (*measure)(long variant);
    long variant;
    /* Filled by bench_compete. */
    LOKA_ARRAY(double) figures;
    double median, least, most, cpu_us;
} bench_contender_t;

typedef struct {
    double started_s, cpu_s;
} bench_stopwatch_t;

bench_stopwatch_t bench_stopwatch(void);
/* Calls a second, and CPU a call, since the stopwatch started. */
bench_sample_t bench_rate(bench_stopwatch_t stopwatch, uint64_t calls);
/* Sorts `figures`, and gives the one that this share of them do not exceed. */
double bench_quantile(double *figures, size_t count, double share);

/* Measures each in turn, round after round, so that a drifting machine treats all alike. */
void bench_compete(bench_contender_t *contenders, size_t count);

typedef struct {
    const char *name, *unit;
    bench_contender_t *contenders;
    size_t count;
    double ratio;        /* How many times better Loka did */
    const char *against; /* than this peer or target. */
} bench_report_t;

/* Prints it, writes NAME.json beside this program, and frees the figures. */
void bench_report(bench_report_t report);
/* For rates, with Loka first: the ratio is to the fastest of the others. */
void bench_report_rates(const char *name, bench_contender_t *contenders, size_t count);

#endif

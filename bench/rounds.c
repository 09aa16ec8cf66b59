#include "harness.h"

#include "base/arena.h"
#include "bus/bus.h"
#include "value/check.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

static loka_arena_t kept;

void bench_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "bench: %s (logs are in %s)\n", loka_arena_vformat(&kept, format, arguments),
            bench_folder());
    va_end(arguments);
    exit(1);
}

const char *bench_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = loka_arena_vformat(&kept, format, arguments);
    va_end(arguments);
    return text;
}

double bench_now_s(void)
{
    return loka_clock_now().steady_s;
}

bench_stopwatch_t bench_stopwatch(void)
{
    return (bench_stopwatch_t){ bench_now_s(), bench_cpu_s() };
}

bench_sample_t bench_rate(bench_stopwatch_t stopwatch, uint64_t calls)
{
    bench_stopwatch_t now = bench_stopwatch();
    return (bench_sample_t){ (double)calls / (now.started_s - stopwatch.started_s),
                             (now.cpu_s - stopwatch.cpu_s) * 1e6 / (double)calls };
}

static int compare(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

double bench_quantile(double *figures, size_t count, double share)
{
    qsort(figures, count, sizeof *figures, compare);
    return figures[(size_t)fmax(ceil(share * (double)count), 1) - 1];
}

static void summarise(bench_contender_t *contender)
{
    size_t count = contender->figures.count;
    double *sorted = loka_heap_copy(contender->figures.items, count * sizeof *sorted);
    contender->median = bench_quantile(sorted, count, 0.5);
    contender->least = sorted[0];
    contender->most = sorted[count - 1];
    free(sorted);
}

void bench_compete(bench_contender_t *contenders, size_t count)
{
    bench_clear();
    for (long round = 1; round <= bench_settings.rounds; round++)
        for (bench_contender_t *contender = contenders; contender < contenders + count;
             contender++) {
            bench_sample_t sample = contender->measure(contender->variant);
            bench_clear();
            LOKA_PUSH(contender->figures, sample.figure);
            contender->cpu_us += sample.cpu_us / (double)bench_settings.rounds;
            summarise(contender);
            fprintf(stderr, "round %ld of %ld: %s, %.7g\n", round, bench_settings.rounds,
                    contender->name, sample.figure);
        }
}

static loka_value_t describe(const bench_contender_t *contender)
{
    loka_value_t *rounds = LOKA_ARENA_NEW(&kept, loka_value_t, contender->figures.count);
    for (size_t i = 0; i < contender->figures.count; i++)
        rounds[i] = loka_float(contender->figures.items[i]);
    loka_value_t cpu = contender->cpu_us > 0 ? loka_float(contender->cpu_us) : loka_void();
    return loka_value_clone(
        &kept, LOKA_MAP_OF({ "name", loka_text(contender->name) },
                           { "median", loka_float(contender->median) },
                           { "least", loka_float(contender->least) },
                           { "most", loka_float(contender->most) }, { "cpu_us_per_call", cpu },
                           { "rounds", loka_list(rounds, contender->figures.count) }));
}

static loka_value_t describe_machine(void)
{
    uv_cpu_info_t *cpus;
    int count;
    if (uv_cpu_info(&cpus, &count) != 0)
        return loka_void();
    const char *machine = bench_format("%d cores, %s", count, cpus->model);
    uv_free_cpu_info(cpus, count);
    return loka_text(machine);
}

static void write_json(const bench_report_t *report)
{
    loka_value_t *results = LOKA_ARENA_NEW(&kept, loka_value_t, report->count);
    for (size_t i = 0; i < report->count; i++)
        results[i] = describe(&report->contenders[i]);
    char *json = loka_value_to_json(LOKA_MAP_OF(
        { "name", loka_text(report->name) }, { "ratio", loka_float(report->ratio) },
        { "against", loka_text(report->against) }, { "unit", loka_text(report->unit) },
        { "machine", describe_machine() }, { "results", loka_list(results, report->count) }));
    const char *path = bench_format("%s/bench/%s.json", LOKA_BUILD_FOLDER, report->name);
    FILE *file = fopen(path, "we");
    if (!file || fprintf(file, "%s\n", json) < 0 || fclose(file) != 0)
        bench_fail("cannot write %s: %s", path, strerror(errno));
    free(json);
}

static void print_row(const bench_contender_t *contender)
{
    int decimals = contender->median < 1000 ? 3 : 0;
    printf("  %-32s %10.*f %10.*f %10.*f", contender->name, decimals, contender->median, decimals,
           contender->least, decimals, contender->most);
    if (contender->cpu_us > 0)
        printf("   %6.2f us of CPU a call", contender->cpu_us);
    putchar('\n');
}

void bench_report(bench_report_t report)
{
    write_json(&report);
    printf("\n%-34s %10s %10s %10s\n", bench_format("%s, in %s", report.name, report.unit),
           "median", "least", "most");
    for (size_t i = 0; i < report.count; i++) {
        print_row(&report.contenders[i]);
        free(report.contenders[i].figures.items);
    }
    printf("  Loka does %.2f times as well as %s.\n\n", report.ratio, report.against);
    fflush(stdout);
}

void bench_report_rates(const char *name, bench_contender_t *contenders, size_t count)
{
    const bench_contender_t *fastest = &contenders[1];
    for (size_t i = 2; i < count; i++)
        if (contenders[i].median > fastest->median)
            fastest = &contenders[i];
    bench_report((bench_report_t){ name, "calls a second", contenders, count,
                                   contenders[0].median / fastest->median, fastest->name });
}

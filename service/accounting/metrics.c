/* Keeps the counters. */
#include "service/accounting/metrics.h"

#include <stdlib.h>

struct metrics metrics;

struct owner_metrics *metrics_of(struct owner *owner)
{
    if (!owner->metrics)
        owner->metrics = allocated(calloc(1, sizeof *owner->metrics));
    return owner->metrics;
}

const double histogram_bounds_s[HISTOGRAM_BOUNDS] = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                                     0.25,   0.5,   1,      2.5,   10,   30,    120};

void histogram_add(struct histogram *histogram, double seconds)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && seconds > histogram_bounds_s[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum_s += seconds;
}

const char *execution_kind_name(enum execution_kind kind)
{
    static const char *const names[EXECUTION_KINDS] = {"run",     "grade",      "cell",
                                                       "command", "background", "build"};
    return names[kind];
}

const char *execution_status_name(int status)
{
    if (status == EXECUTION_CANCELLED)
        return "cancelled";
    return status == EXECUTION_OVERLOADED ? "overloaded" : mayfly_status_name(status);
}

/*
 * The only two functions that the command would take from libm. To load that library would add to the start
 * of every `mayfly run`.
 */
#include <math.h>

__attribute__((visibility("hidden"))) double fmin(double first, double second)
{
    return isnan(first) || second < first ? second : first;
}

__attribute__((visibility("hidden"))) double fmax(double first, double second)
{
    return isnan(first) || second > first ? second : first;
}

/* Reports the first few different denials on stderr. */
#include "frontends/cli/denials.h"

#include "common/options.h"

#include <stdio.h>
#include <string.h>

#define SHOWN_MAX 10
#define LINE_SIZE 512

static struct mayfly_network *reporting;
static char shown[SHOWN_MAX][LINE_SIZE];
static size_t shown_count;

static void describe(const struct mayfly_network_attempt *attempt, char line[LINE_SIZE])
{
    if (!attempt->port)
        snprintf(line, LINE_SIZE, "%s", attempt->name[0] ? attempt->name : "a lookup");
    else if (attempt->name[0] && attempt->address[0])
        snprintf(line, LINE_SIZE, "%s (%s) port %u", attempt->name, attempt->address, attempt->port);
    else
        snprintf(line, LINE_SIZE, "%s%s port %u", attempt->name, attempt->address, attempt->port);
}

static void take_attempt(void *context, const struct mayfly_network_attempt *attempt)
{
    (void)context;
    if (!attempt->denial || shown_count == SHOWN_MAX)
        return;
    char *line = shown[shown_count];
    describe(attempt, line);
    for (size_t i = 0; i < shown_count; i++)
        if (strcmp(shown[i], line) == 0)
            return;
    report("denied %s: %s", line, attempt->denial);
    if (++shown_count == SHOWN_MAX)
        report("further denials are not shown");
}

bool denials_report(struct mayfly_limits *limits, struct mayfly_error *error)
{
    if (!limits->network)
        return true;
    struct mayfly_network_request request = {.allow_others = true, .on_attempt = take_attempt};
    limits->network = reporting = mayfly_network_narrow(limits->network, &request, error);
    return reporting;
}

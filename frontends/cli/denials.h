/* Tells the user what the allowlist denied, since the program sees only an error number. */
#ifndef CLI_DENIALS_H
#define CLI_DENIALS_H

#include <mayfly.h>

/* Replaces the limits' network, if they have one, with an equal one that reports. For one job at a time. */
bool denials_report(struct mayfly_limits *limits, struct mayfly_error *error);

#endif

/*
 * A starting point: a state that the guest reached in a job, and that takes the template's place for the rest
 * of this monitor's life. Untrusted code has run by then, so nothing that the guest says of itself is
 * believed.
 */
#ifndef MONITOR_POINT_H
#define MONITOR_POINT_H

#include "link/link.h"
#include "snapshot_format.h"

/* Whether a point can be taken of a job that has used this much, and is worth as much as the library asks. */
bool point_is_worthwhile(const struct link_point *terms, struct link_usage used);

/* For a guest that has made the PARK call. Returns NULL, or what the guest did that makes a point impossible.
 */
const char *point_take(const struct snapshot *template, struct link_usage used);

bool point_is_taken(void);
struct link_usage
point_usage(void); /* what each job is charged for reaching the point; zeros if there is none */

/* These take the place of those in reset.h. */
bool point_can_return(void);
void point_return(const uint64_t *written);

#endif

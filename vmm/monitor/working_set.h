/* Lists the base pages that a job has written, and copies such pages ahead of a job. See struct link_pages.
 */
#ifndef MONITOR_WORKING_SET_H
#define MONITOR_WORKING_SET_H

#include "link/link.h"

void working_set_send(const uint64_t *written);
void working_set_prepare(const struct link_pages *set);

#endif

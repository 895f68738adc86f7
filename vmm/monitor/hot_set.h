/*
 * Restoring base RAM after a job, and choosing its hot set: the pages that stay private and writable for the
 * next job, because jobs keep writing them.
 */
#ifndef MONITOR_HOT_SET_H
#define MONITOR_HOT_SET_H

#include "snapshot_format.h"

/* Lifts the limit on the number of hot pages, and so on the memory that an idle VM keeps. */
void hot_set_lift_limit(void);

/*
 * A hot page is always in `written`, whether or not this job wrote it. This finds the hot pages that still
 * equal the template's, and returns their count.
 */
uint64_t hot_set_compare(const struct snapshot *template, const uint64_t *written);

/*
 * Makes every written page equal to the template's. Returns a bitmap of the written pages that are not to
 * stay hot, which the caller passes to memory_forget, or NULL if there are none. Page tables never stay hot.
 * RAM must not have changed since the last hot_set_compare.
 */
const uint64_t *hot_set_restore(const struct snapshot *template, const uint64_t *written);

#endif

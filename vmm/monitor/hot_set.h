/* Restoring base RAM, and choosing which of its pages stay private and writable for the next job. */
#ifndef MONITOR_HOT_SET_H
#define MONITOR_HOT_SET_H

#include "snapshot_format.h"

/* Finds the pages that are in `written` only because earlier jobs left them hot, and returns their count. */
uint64_t hot_set_compare(const struct snapshot *template, const uint64_t *written);

/*
 * Makes every written page equal to the template's. Returns the bitmap of those that are not to stay hot,
 * page tables always among them, for memory_forget; or NULL if there are none. RAM must not have changed
 * since the last hot_set_compare.
 */
const uint64_t *hot_set_restore(const struct snapshot *template, const uint64_t *written);

#endif

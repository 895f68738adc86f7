/* Arranges memory for the template, so that a job writes to few pages and maps none. */
#ifndef RUNNER_HEAP_H
#define RUNNER_HEAP_H

#include <Python.h>
#include <stdbool.h>

/* Makes every object that the collector can reach immortal: using one then leaves its page clean. */
bool heap_immortalize(void);

/* Fills the holes among the old objects, and maps some heap and stack ahead. Call it last. */
void heap_settle(void);

#endif

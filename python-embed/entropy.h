/* Fresh randomness for the generators that were seeded before the template was taken. */
#ifndef RUNNER_ENTROPY_H
#define RUNNER_ENTROPY_H

#include <Python.h>
#include <stdbool.h>

/* Takes a list of the random.Random objects to reseed, and whether mayfly_guest.entropy has other generators.
 */
void entropy_prepare(PyObject *twisters, bool needs_python);

/* Called as a job starts. False with an exception. */
bool entropy_refresh(void);

void entropy_reseed_twisters(void);
void entropy_find_libraries(void); /* OpenSSL and SQLite, where they are loaded */
void entropy_reseed_libraries(void);

#endif

/* Where files are kept, beyond the places that mayfly.h names. */
#ifndef LIBRARY_PLACES_H
#define LIBRARY_PLACES_H

/* Holds what can be rebuilt. It may not exist yet. */
const char *places_cache_directory(void);

#endif

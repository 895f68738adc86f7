/* Where files are kept, beyond the places that mayfly.h names. */
#ifndef MAYFLY_BASE_PLACES_H
#define MAYFLY_BASE_PLACES_H

/* Holds what can be rebuilt. It may not exist yet. */
const char *places_cache_directory(void);

#endif

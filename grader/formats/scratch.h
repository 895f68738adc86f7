/* Temporary files, for what would otherwise make memory grow with the input. */
#ifndef GRADER_FORMATS_SCRATCH_H
#define GRADER_FORMATS_SCRATCH_H

const char *scratch_directory(void);

/* A file there that has no name, or -1 with errno set. */
int scratch_open(void);

#endif

/* Finds and starts the program of a job that is a plain command. */
#ifndef GUEST_HOST_SEARCH_H
#define GUEST_HOST_SEARCH_H

/* Like execve, but looks in the environment's PATH for a name that has no slash. */
long search_and_execute(const char *name, char *const *arguments, char *const *environment);

#endif

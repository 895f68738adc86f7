/* The duties of process 1, which `mayfly` is in a container. */
#ifndef CLI_INIT_H
#define CLI_INIT_H

/* Returns at once in any other process. In process 1 it returns in a child, and later exits as that does. */
void init_if_first_process(char **argv);

#endif

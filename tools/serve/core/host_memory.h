/* How much more memory the server and its VMs could use. */
#ifndef SERVE_HOST_MEMORY_H
#define SERVE_HOST_MEMORY_H

#include <stdint.h>

/* The least that the machine, or a cgroup around the server, has left. What cannot be read sets no bound. */
uint64_t host_memory_available_mib(void);

#endif

/* How much more memory the server and its VMs could use. */
#ifndef SERVICE_ACCOUNTING_HOST_MEMORY_H
#define SERVICE_ACCOUNTING_HOST_MEMORY_H

#include <stdint.h>

/* The least that the machine, or a cgroup around the server, has left. What cannot be read sets no bound. */
uint64_t host_memory_available_mib(void);

#endif

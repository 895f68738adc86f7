/* Starting a guest from its kernel file. */
#ifndef MONITOR_BOOT_H
#define MONITOR_BOOT_H

#include "cpu.h"
#include "memory.h"

/* Leaves the VM ready to run the kernel's first instruction, as machine.h describes. */
void boot_load(struct memory_file kernel, const struct cpu_model *model);

#endif

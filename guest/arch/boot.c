/* Starts each part of the kernel, then becomes the agent. */
#include "arch/cpu.h"
#include "fs/file.h"
#include "host/agent.h"
#include "host/vsock.h"
#include "lib/random.h"
#include "memory/table.h"
#include "task/clock.h"
#include "task/scheduler.h"

extern char kernel_end[];

void kernel_main(void)
{
    const struct machine_page *boot = (const struct machine_page *)machine;

    cpu_start();
    context_start();
    syscall_start();
    clock_rebase();
    random_seed(boot->entropy);
    page_start(physical_address(kernel_end));
    table_start();
    scheduler_start();
    fs_start(boot->layers, boot->layer_count);
    vsock_start();
    agent_run();
}

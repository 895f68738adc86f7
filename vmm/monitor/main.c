/*
 * mayfly-vmm, the monitor: one jailed process that holds one VM. It is the machine of abi/machine.h to the
 * guest, and speaks link/link.h to libmayfly, which starts it.
 */
#include <unistd.h>

#include "boot.h"
#include "disk.h"
#include "hot_set.h"
#include "jail/jail.h"
#include "job.h"
#include "kick.h"
#include "layers.h"
#include "peer.h"
#include "snapshot.h"
#include "vm.h"

void jail_fault(const char *message)
{
    peer_fault("%s", message);
}

/* No file's contents are looked at until the jail is sealed. */
static struct job_setting set_up(const struct link_start *start)
{
    static struct cpu_model host_cpu;
    uint64_t disk_limit = (uint64_t)start->disk_mib << 20;
    struct job_setting setting = {.reusable = start->reusable && start->mode == LINK_TEMPLATE && !disk_limit};
    if (start->mode > LINK_DELTA || start->layer_count > MACHINE_LAYER_COUNT_MAX)
        peer_fault("the library asked for an unknown mode or too many layers");
    if (disk_limit > (start->mode == LINK_BOOT ? 0 : MACHINE_DISK_MAX))
        peer_fault("the library asked for a disk that this VM cannot have");
    if (start->writes_much)
        hot_set_lift_limit();
    int last_fd = LINK_FD_LAYERS + (int)start->layer_count - 1;

    jail_enter(last_fd, start->namespaces);
    vm_create();
    kick_init();
    memory_init();
    layers_init(start->layer_count);
    if (disk_limit)
        disk_init(disk_limit);
    struct memory_file base = memory_map_file(LINK_FD_BASE), delta = {0};
    if (start->mode == LINK_DELTA)
        delta = memory_map_file(LINK_FD_DELTA);
    if (start->mode == LINK_BOOT)
        cpu_describe(&host_cpu);
    jail_seal();

    if (start->mode == LINK_BOOT) {
        setting.cpu = &host_cpu;
        boot_load(base, setting.cpu);
    } else {
        setting.template = snapshot_restore_template(base, start->writes_much && !setting.reusable);
        setting.cpu = &setting.template->cpu;
    }
    if (start->mode == LINK_DELTA)
        snapshot_restore_delta(delta, setting.template);

    for (int fd = LINK_FD_KVM; fd <= last_fd; fd++) {
        if (fd != LINK_FD_DISK || !disk_limit)
            close(fd);
    }
    return setting;
}

int main(void)
{
    struct peer_message message;
    peer_init();
    peer_await(LINK_START, &message);
    struct job_setting setting = set_up(&message.start);
    do
        peer_await(LINK_BEGIN, &message);
    while (job_run(&setting, &message.begin));
    _exit(0);
}

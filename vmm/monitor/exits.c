/* What each exit from the guest means. Whatever machine.h does not offer ends the job. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "clock.h"
#include "disk.h"
#include "job.h"
#include "layers.h"
#include "peer.h"
#include "vm.h"

#define LARGE_JOB_BYTES (16 << 20)
#define LARGE_JOB_PIECES 16

static uint64_t deadline_after(uint32_t span_us)
{
    return span_us == MACHINE_FOREVER ? CLOCK_NEVER : clock_ns(CLOCK_MONOTONIC) + span_us * 1000ull;
}

static void grow(const struct job *job, uint32_t chunks)
{
    uint64_t size = (uint64_t)chunks * MACHINE_CHUNK_SIZE;
    memory_grow(size < job->ram_limit_bytes ? size : job->ram_limit_bytes);
    memory_allow_shadows(job->ram_limit_bytes + layers_address(layers_sizes()->count) - MACHINE_LAYERS);
    vm_shared_page()->ram_bytes = vm.ram.size;
}

/*
 * The guest is not told of the pieces that earlier jobs reached. Adding a slot can wait milliseconds for the
 * host's other cores, so a job that is large anyway gets fewer and larger ones.
 */
static void reach(struct job *job, uint32_t piece)
{
    bool is_large = job->setting->template && vm.ram.size - vm.ram.base_size >= LARGE_JOB_BYTES;
    if (layers_reach(piece, is_large ? LARGE_JOB_PIECES : 1))
        ram_bitmap_add(vm_shared_page()->present_pieces, piece);
    else
        job_crash(job, "the guest asked for a piece that its image does not have");
}

static void extend(uint32_t chunks)
{
    disk_grant((uint64_t)chunks * MACHINE_CHUNK_SIZE);
    vm_shared_page()->disk_bytes = disk.size;
}

static void panic(struct job *job)
{
    char text[sizeof(vm_shared_page()->panic_text)];
    memcpy(text, vm_shared_page()->panic_text, sizeof(text));
    int length = strnlen(text, sizeof(text));
    for (int i = 0; i < length; i++) {
        if (text[i] < ' ' || text[i] > '~')
            text[i] = ' ';
    }
    job_crash(job, "guest kernel panic: %.*s", length, text);
}

static void on_port(struct job *job)
{
    uint32_t argument;
    bool is_call = vm.run->io.direction == KVM_EXIT_IO_OUT && vm.run->io.size == sizeof(argument) &&
                   vm.run->io.count == 1;
    memcpy(&argument, (uint8_t *)vm.run + vm.run->io.data_offset, sizeof(argument));
    job->in_call = true;

    switch (is_call ? vm.run->io.port : 0) {
    case MACHINE_CALL_IDLE:
        job->guest = JOB_IDLE;
        job->wake_ns = deadline_after(argument);
        job->timer_ns = CLOCK_NEVER;
        break;
    case MACHINE_CALL_TIMER:
        job->timer_ns = deadline_after(argument);
        break;
    case MACHINE_CALL_GROW:
        grow(job, argument);
        break;
    case MACHINE_CALL_REACH:
        reach(job, argument);
        break;
    case MACHINE_CALL_EXTEND:
        extend(argument);
        break;
    case MACHINE_CALL_PARK:
        job->guest = JOB_PARKED;
        break;
    case MACHINE_CALL_FINISH:
        job_stop(job, LINK_FINISHED);
        break;
    case MACHINE_CALL_PANIC:
        panic(job);
        break;
    default:
        job_crash(job, "the guest made a forbidden access to port 0x%x", vm.run->io.port);
    }
}

static void on_mmio(struct job *job)
{
    guest_address address = vm.run->mmio.phys_addr;
    uint64_t offset = address - MACHINE_VSOCK;
    uint32_t value;
    if (address >= vm.ram.size && address < MACHINE_RAM_MAX) {
        job_stop(job, LINK_OUT_OF_MEMORY);
        return;
    }
    if (offset >= VIRTIO_REGISTERS_SIZE || vm.run->mmio.len != sizeof(value)) {
        job_crash(job, "the guest made a forbidden access to address 0x%llx", (unsigned long long)address);
        return;
    }
    memcpy(&value, vm.run->mmio.data, sizeof(value));
    const char *problem = vm.run->mmio.is_write ? vsock_write_register(&vm.vsock, &vm.ram, offset, value)
                                                : virtio_read(&vm.vsock.transport, offset, &value);
    memcpy(vm.run->mmio.data, &value, sizeof(value));
    if (problem)
        job_crash(job, "%s", problem);
}

/*
 * KVM could not get a page. Usually the guest touched RAM that it was not granted. But a file may have been
 * cut short under the VM, so the last byte of each is read first, which raises SIGBUS if it is gone.
 *
 * The host may also have failed to keep a page of the disk, and KVM does not say which page it was. So a
 * guest that has a disk tries again, with no slot over the RAM that it was not granted. A touch of that then
 * comes to on_mmio, and only the host's failure comes here a second time.
 */
static void on_missing_page(struct job *job)
{
    const struct snapshot *template = job->setting->template;
    if (template)
        (void)*((const volatile uint8_t *)template + template->size - 1);
    layers_check_files();
    if (!disk.size)
        job_stop(job, LINK_OUT_OF_MEMORY);
    else if (!memory_trim())
        disk_fail();
}

/*
 * Decides whether a failed KVM_RUN is the host's fault or the guest's. Registers that are still marked dirty
 * mean that KVM refused the state that the monitor itself loaded.
 */
static void on_error(struct job *job, int error)
{
    if (error == EINTR)
        return;
    if (error == EFAULT)
        on_missing_page(job);
    else if (error == ENOMEM || error == EAGAIN || error == EHWPOISON || vm.run->kvm_dirty_regs)
        peer_fault("cannot run the VM: %s", strerrordesc_np(error));
    else
        job_crash(job, "the guest left KVM unable to run it: %s", strerrordesc_np(error));
}

void job_enter_guest(struct job *job)
{
    job->in_call = false;
    if (ioctl(vm.vcpu_fd, KVM_RUN, 0) < 0) {
        on_error(job, errno);
        return;
    }
    switch (vm.run->exit_reason) {
    case KVM_EXIT_IO:
        on_port(job);
        break;
    case KVM_EXIT_MMIO:
        on_mmio(job);
        break;
    case KVM_EXIT_IRQ_WINDOW_OPEN:
    case KVM_EXIT_INTR:
    case KVM_EXIT_SET_TPR:
        break;
    case KVM_EXIT_SHUTDOWN:
        job_crash(job, "the guest caused a triple fault");
        break;
    case KVM_EXIT_HLT:
        job_crash(job, "the guest halted its CPU");
        break;
    case KVM_EXIT_X86_RDMSR:
    case KVM_EXIT_X86_WRMSR:
        job_crash(job, "the guest made a forbidden access to MSR 0x%x", vm.run->msr.index);
        break;
    case KVM_EXIT_INTERNAL_ERROR:
        job_crash(job, "the guest did something that KVM cannot emulate (%u)", vm.run->internal.suberror);
        break;
    default:
        job_crash(job, "the guest caused KVM exit %u", vm.run->exit_reason);
    }
}

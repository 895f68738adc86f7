/* Exceptions and the interrupt, and the copies that rely on surviving a page fault. */
#include "arch/cpu.h"
#include "arch/shortcut.h"
#include "memory/space.h"
#include "task/process.h"
#include "task/scheduler.h"
#include "task/signal.h"

#include <sys/mman.h>

#define FAULT_WRITE 0x2
#define FAULT_FETCH 0x10
#define ADDRESS_BITS 47
#define MXCSR_MASK_SHIFT 7

int copy_guarded(void *to, const void *from, size_t size);
extern char copy_guarded_move[], copy_guarded_failed[];

int user_copy(void *to, const void *from, size_t size)
{
    if (size && ((uintptr_t)to | (uintptr_t)from | size) >> ADDRESS_BITS)
        return -EFAULT;
    return copy_guarded(to, from, size);
}

long user_copy_string(char *to, const char *from, size_t size)
{
    /* Aligned steps never cross into a page that the string does not reach. */
    const size_t step = 128;
    for (size_t done = 0; done < size;) {
        size_t part = MIN(size - done, step - ((uintptr_t)from + done) % step);
        if (user_copy(to + done, from + done, part))
            return -EFAULT;
        const char *end = memchr(to + done, 0, part);
        if (end)
            return end - to;
        done += part;
    }
    return -ENAMETOOLONG;
}

int user_copy_extensible(void *to, size_t size, const void *from, size_t user_size)
{
    memset(to, 0, size);
    int error = user_size > PAGE_SIZE ? -E2BIG : user_copy(to, from, MIN(size, user_size));
    for (char byte; !error && size < user_size; size++)
        error = user_copy(&byte, (const char *)from + size, 1) ? -EFAULT : byte ? -E2BIG : 0;
    return error;
}

static int serve_page_fault(uint64_t error, uintptr_t address)
{
    int access = error & FAULT_WRITE ? PROT_WRITE : error & FAULT_FETCH ? PROT_EXEC : PROT_READ;
    struct address_space *space = current ? current->process->space : NULL;
    return space ? space_fault(space, address, access) : -EFAULT;
}

static void kernel_trap(struct frame *frame, uint64_t vector, uint64_t error, uintptr_t address)
{
    if (frame->rip != (uintptr_t)copy_guarded_move) {
        if (vector == TRAP_PAGE_FAULT)
            panic_in_trap(frame, "page fault at address 0x%lx (error 0x%lx)", address, error);
        panic_in_trap(frame, "trap %lu", vector);
    }

    int result = vector == TRAP_PAGE_FAULT ? serve_page_fault(error, address) : -EFAULT;
    if (result == -ENOMEM)
        process_kill_for_memory(current->process);
    if (result)
        frame->rip = (uintptr_t)copy_guarded_failed;
}

static void user_page_fault(struct frame *frame, uint64_t error, uintptr_t address)
{
    int result = serve_page_fault(error, address);
    if (result == -ENOMEM) {
        /* If another process is the one to go, the access is tried again once it has. */
        process_kill_for_memory(process_largest());
        scheduler_yield();
        if (current->sequence)
            sequence_abort(frame);
    } else if (result == -ENXIO) {
        signal_fault(SIGBUS, BUS_ADRERR, address);
    } else if (result) {
        signal_fault(SIGSEGV, result == -EACCES ? SEGV_ACCERR : SEGV_MAPERR, address);
    }
}

/* Both units have the same six exceptions, with a flag and a mask for each. */
static int floating_point_code(uint64_t vector)
{
    static const uint8_t codes[] = {FPE_FLTINV, FPE_FLTUND, FPE_FLTDIV, FPE_FLTOVF, FPE_FLTUND, FPE_FLTRES};
    uint16_t status, control;
    uint32_t mxcsr;
    __asm__ volatile("fnstsw %0; fnstcw %1; stmxcsr %2" : "=m"(status), "=m"(control), "=m"(mxcsr));
    unsigned raised =
        (vector == TRAP_X87 ? (unsigned)(status & ~control) : mxcsr & ~(mxcsr >> MXCSR_MASK_SHIFT)) & 0x3fU;
    return raised ? codes[__builtin_ctz(raised)] : FPE_FLTINV;
}

static void user_exception(const struct frame *frame, uint64_t vector)
{
    static const struct {
        uint8_t signal, code;
    } signals[MACHINE_INTERRUPT_VECTOR] = {
        [TRAP_DIVIDE] = {SIGFPE, FPE_INTDIV},     [TRAP_DEBUG] = {SIGTRAP, TRAP_TRACE},
        [TRAP_BREAKPOINT] = {SIGTRAP, SI_KERNEL}, [TRAP_INVALID_OPCODE] = {SIGILL, ILL_ILLOPN},
        [TRAP_ALIGNMENT] = {SIGBUS, BUS_ADRALN},
    };
    if (vector == TRAP_X87 || vector == TRAP_SIMD)
        signal_fault(SIGFPE, floating_point_code(vector), frame->rip);
    else if (signals[vector].signal)
        signal_fault(signals[vector].signal, signals[vector].code, frame->rip);
    else
        signal_fault(SIGSEGV, SI_KERNEL, 0);
}

void trap_handle(struct frame *frame, uint64_t vector, uint64_t error, uintptr_t address)
{
    if (frame->rip >> 32 == MACHINE_DIRECT_MAP >> 32) {
        kernel_trap(frame, vector, error, address);
        return;
    }
    if (vector == TRAP_PAGE_FAULT)
        user_page_fault(frame, error, address);
    else if (vector == MACHINE_INTERRUPT_VECTOR)
        shortcut_rewind(frame);
    else
        user_exception(frame, vector);
    if (current->interrupted && vector != MACHINE_INTERRUPT_VECTOR) {
        current->last_trap.vector = vector;
        current->last_trap.error = error;
        current->last_trap.address = address;
    }
    task_leave_kernel(frame, NO_SYSCALL);
}

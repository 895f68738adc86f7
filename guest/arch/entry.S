/*
 * Every way into and out of the kernel.
 *
 * PVM emulates ring 0 at about a microsecond an instruction, so the only code that runs there is the stubs
 * below, which go straight back to ring 3. They need no register but rsp, because the frame that the
 * processor pushed is always at the same address.
 */
#include "arch/cpu.h"

#define KERNEL_HIGH (MACHINE_DIRECT_MAP >> 32) /* the upper half of any address in the kernel's code */

#define TRAP_RSP (exception_stack_top - 16)
#define TRAP_FLAGS (exception_stack_top - 24)
#define TRAP_RIP (exception_stack_top - 40)
#define TRAP_ERROR (exception_stack_top - 48)
#define TRAP_VECTOR (exception_stack_top - 56)

.macro push_registers
    .irp register, rcx, rax, rdx, rbx, rbp, rsi, rdi, r15, r14, r13, r12, r11, r10, r9, r8
    push %\register
    .endr
.endm

.macro pop_registers
    .irp register, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx
    pop %\register
    .endr
.endm

/* Serves the system call in rax. Unless the task must go elsewhere, it ends on the user's stack, with rcx kept. */
.macro serve_call
    mov %rsp, %r11
    mov kernel_stack_top(%rip), %rsp
    push $MACHINE_RING3_DATA
    push %r11
    push $USER_FLAGS
    push $MACHINE_RING3_CODE
    push %rcx
    push_registers
    mov %rsp, %rdi
    call syscall_dispatch
    test %al, %al
    jnz return_from_trap
    pop_registers
    mov 24(%rsp), %rsp
.endm

    .section .header, "ax"
    .quad MACHINE_MAGIC, MACHINE_VERSION, boot_entry, syscall_instruction_entry, cpu_gdt, cpu_idt, cpu_tss

    .text
    .globl boot_entry
boot_entry:
    lea boot_stack_top(%rip), %rsp
    call kernel_main

syscall_instruction_return:
    movb $1, syscall_was_instruction(%rip)

/*
 * Our musl jumps here in place of `syscall`, with the return address in rcx. The user's stack is not touched.
 */
    .globl syscall_entry
syscall_entry:
    serve_call
    jmp *%rcx

/*
 * The vDSO jumps here, having popped its return address into rcx. It was called, so it must end with `ret`, or
 * the processor mispredicts its caller's returns. But the kernel cannot take a fault on the user's stack, which
 * another task may have unmapped.
 */
    .globl vdso_entry
vdso_entry:
    movb $0, has_switched(%rip)
    serve_call
    cmpb $0, has_switched(%rip)
    jne 1f
    sub $8, %rsp
    ret
1:  jmp *%rcx

/* The `syscall` instruction lands here: in ring 0 on hardware, in ring 3 on PVM. iretq works from both. */
syscall_instruction_entry:
    mov %rsp, syscall_bounce + 24(%rip)
    lea syscall_bounce(%rip), %rsp
    iretq

/*
 * The ring-0 stubs return here, in ring 3. A trap in the kernel's own code stays on the stack that it was
 * using.
 */
trap_entry:
    mov kernel_stack_top(%rip), %rsp
    cmpl $KERNEL_HIGH, TRAP_RIP + 4(%rip)
    jne 1f
    mov TRAP_RSP(%rip), %rsp
    and $-16, %rsp
1:  push $MACHINE_RING3_DATA
    push TRAP_RSP(%rip)
    push TRAP_FLAGS(%rip)
    orl $USER_FLAGS, (%rsp)
    push $MACHINE_RING3_CODE
    push TRAP_RIP(%rip)
    push_registers
    mov %rsp, %rdi
    mov TRAP_VECTOR(%rip), %rsi
    mov TRAP_ERROR(%rip), %rdx
    mov fault_address(%rip), %rcx
    call trap_handle
    .globl return_from_trap
return_from_trap:
    pop_registers
    iretq

/*
 * void cpu_load_root(uint64_t root). Only ring 0 can load CR3, so this raises the overflow trap, which 64-bit
 * programs have no use for. An invalid opcode would cost twice as much on PVM, where the machine's own
 * hypervisor looks at it first.
 */
    .globl cpu_load_root
cpu_load_root:
    int $TRAP_OVERFLOW
    ret

/* Ring 0. One stub for each vector, TRAP_STUB_SIZE apart. */
    .balign TRAP_STUB_SIZE
    .globl trap_stubs
trap_stubs:
    .set vector, 0
    .rept MACHINE_INTERRUPT_VECTOR
    .if vector == TRAP_OVERFLOW
    mov %rdi, %cr3
    iretq
    .else
    .if ((0x60227d00 >> vector) & 1) == 0 /* the vectors in this mask come with an error code */
    push $0
    .endif
    push $vector
    .if vector == TRAP_PAGE_FAULT
    mov %cr2, %rsp
    mov %rsp, fault_address(%rip)
    .endif
    lea trap_bounce(%rip), %rsp
    iretq
    .endif
    .balign TRAP_STUB_SIZE
    .set vector, vector + 1
    .endr

/*
 * The stub for the interrupt. It has its own stack, since it may come while trap_entry is reading the stack
 * for exceptions. If it interrupted the kernel it just returns, because the kernel is never preempted: it
 * sees machine_page.interrupt_pending on its way back to user code.
 */
    cmpl $KERNEL_HIGH, 4(%rsp)
    jne 1f
    iretq
1:  pop TRAP_RIP(%rip)
    add $8, %rsp
    pop TRAP_FLAGS(%rip)
    pop TRAP_RSP(%rip)
    movq $MACHINE_INTERRUPT_VECTOR, TRAP_VECTOR(%rip)
    lea trap_bounce(%rip), %rsp
    iretq

/* void stack_switch(uintptr_t *save, uintptr_t load) */
    .globl stack_switch
stack_switch:
    movb $1, has_switched(%rip)
    .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    ret

/*
 * The first switch to a new stack returns here. The task's entry function is in rbx, and the user's frame is
 * on top of the stack.
 */
    .globl stack_first_return
stack_first_return:
    call *%rbx
    jmp return_from_trap

/* int copy_guarded(void *to, const void *from, size_t size): a bad address resumes at copy_guarded_failed. */
    .globl copy_guarded, copy_guarded_move, copy_guarded_failed
copy_guarded:
    .cfi_sections .debug_frame /* a backtrace can pass through here, so the frame is described as C's are */
    .cfi_startproc
    mov %rdx, %rcx
copy_guarded_move:
    rep movsb
    xor %eax, %eax
    ret
copy_guarded_failed:
    mov $-14, %eax /* EFAULT */
    ret
    .cfi_endproc

    .data
    .balign 16
    .skip 128
    .globl exception_stack_top, interrupt_stack_top, kernel_stack_top
exception_stack_top:
    .skip 128
interrupt_stack_top:
trap_bounce:
    .quad trap_entry, MACHINE_RING3_CODE, USER_FLAGS, exception_stack_top, MACHINE_RING3_DATA
syscall_bounce:
    .quad syscall_instruction_return, MACHINE_RING3_CODE, USER_FLAGS, 0, MACHINE_RING3_DATA
fault_address:
    .quad 0
kernel_stack_top:
    .quad 0
    .globl syscall_was_instruction
syscall_was_instruction:
    .byte 0
has_switched: /* since vdso_entry was last reached */
    .byte 0

    .section .bss.boot_stack, "aw", @nobits
    .balign 16
    .skip 0x10000
boot_stack_top:

    .section .note.GNU-stack, "", @progbits

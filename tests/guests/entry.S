/* The puppet's header, traps and ring-0 code, and what reaches registers that C cannot. */
#include "abi/machine.h"
#include "puppet.h"

    .section .header, "ax"
    .quad MACHINE_MAGIC, MACHINE_VERSION, start, on_other, gdt, idt, tss

    .text
start:
    lea stack_top(%rip), %rsp
    call puppet_main

    .globl on_interrupt, on_invalid_opcode, on_page_fault, on_other
on_interrupt:
    push %rax
    movabs $MACHINE_DIRECT_MAP + PUPPET_INTERRUPTS, %rax
    incq (%rax)
    pop %rax
    iretq

on_page_fault:
    add $8, %rsp
    lea probe(%rip), %rax
    cmp %rax, (%rsp)
    jne on_other
    addq $3, (%rsp)
    mov $-1, %rax
    iretq

on_other:
    outl %eax, $MACHINE_CALL_PANIC

    .globl probe
probe:
    mov (%rdi), %rax /* three bytes */
    ret

    .globl in_ring0
in_ring0:
    ud2
    ret

on_invalid_opcode:
    lea actions(%rip), %rax
    call *(%rax, %rdi, 8)
    addq $2, (%rsp)
    iretq

write_msr:
    mov %esi, %ecx
    mov %edx, %eax
    shr $32, %rdx
    wrmsr
    ret

read_msr:
    mov %esi, %ecx
    rdmsr
    ret

load_cr3:
    mov %rsi, %cr3
    ret

add_cr4:
    mov %cr4, %rax
    or %rsi, %rax
    mov %rax, %cr4
    ret

add_xcr0:
    xor %ecx, %ecx
    xor %edx, %edx
    mov $3, %eax
    or %esi, %eax
    xsetbv
    ret

halt:
    hlt
    ret

hang:
    jmp hang

triple_fault:
    lidt no_table(%rip)
    ud2

swap_gs:
    swapgs
    ret

/* %rsi is a small seed. The tables' limits only grow, so the puppet goes on working. */
scramble_system:
    .irp register, cr2, dr0, dr1, dr2, dr3
    mov %rsi, %\register
    .endr
    mov $0x10400, %eax
    mov %rax, %dr7
    mov $7, %eax
    mov %rax, %cr8
    mov %cr0, %rax
    xor $0x40000, %rax /* alignment checks */
    mov %rax, %cr0
    mov %cr4, %rax
    xor $0x80, %rax /* global pages */
    mov %rax, %cr4
    sgdt -16(%rsp)
    addw $8, -16(%rsp)
    lgdt -16(%rsp)
    sidt -16(%rsp)
    addw $16, -16(%rsp)
    lidt -16(%rsp)
    xor %ecx, %ecx
    xor %edx, %edx
    mov $3, %eax
    xsetbv
    ret

dump_system:
    .irp register, cr0, cr2, cr3, cr4, cr8, dr0, dr1, dr2, dr3, dr6, dr7
    mov %\register, %rax
    mov %rax, (%rsi)
    add $8, %rsi
    .endr
    sgdt (%rsi)
    sidt 16(%rsi)
    ret

    .globl scramble_registers
scramble_registers:
    movq %rdi, %xmm0
    punpcklqdq %xmm0, %xmm0
    .irp number, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movdqa %xmm0, %xmm\number
    .endr
    test %rsi, %rsi
    jz 1f
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vinsertf128 $1, %xmm0, %ymm\number, %ymm\number
    .endr
1:  push %rdi
    fildq (%rsp)
    movl $0x7f80, (%rsp)
    ldmxcsr (%rsp)
    pop %rax
    mov %rdi, %rsi
    mov $MACHINE_RING3_DATA, %eax
    mov %eax, %ds
    mov %eax, %es
    mov %eax, %fs
    mov %eax, %gs
    wrfsbase %rsi
    wrgsbase %rsi
    mov $PUPPET_SWAPGS, %edi
    call in_ring0
    wrgsbase %rsi
    mov $PUPPET_SCRAMBLE_SYSTEM, %edi
    jmp in_ring0

/* The first 0x100 bytes are single registers, and an XSAVE area follows. */
    .globl dump_registers
dump_registers:
    mov %rdi, %r8
    mov $MACHINE_XSAVE_MASK, %eax
    xor %edx, %edx
    xsave64 0x100(%r8)
    movq $0, 0x300(%r8) /* which parts are in use is the processor's own business */
    xor %ecx, %ecx
    xgetbv
    mov %eax, 0x80(%r8)
    mov %ds, 0x88(%r8)
    mov %es, 0x8a(%r8)
    mov %fs, 0x8c(%r8)
    mov %gs, 0x8e(%r8)
    rdfsbase %rax
    mov %rax, 0x90(%r8)
    .irp offset, 0x98, 0xa0
    rdgsbase %rax
    mov %rax, \offset(%r8)
    mov $PUPPET_SWAPGS, %edi
    call in_ring0
    .endr
    mov %r8, %rsi
    mov $PUPPET_DUMP_SYSTEM, %edi
    jmp in_ring0

    .data
    .balign 16
    .globl gdt, idt, tss
actions:
    .quad write_msr, read_msr, load_cr3, halt, triple_fault, swap_gs, scramble_system, dump_system, hang
    .quad add_cr4, add_xcr0
no_table:
    .quad 0, 0
gdt:
    .quad 0, 0, 0x00af9b000000ffff, 0x00cf93000000ffff, 0, 0x00cff3000000ffff, 0x00affb000000ffff, 0, 0, 0
tss:
    .long 0
    .quad trap_stack_top
    .skip MACHINE_TSS_SIZE - 12

    .bss
    .balign 16
idt:
    .skip 16 * (MACHINE_INTERRUPT_VECTOR + 1)
    .skip 0x400
trap_stack_top:
    .skip 0x4000
stack_top:

    .section .note.GNU-stack, "", @progbits

/*
 * Guest code, which shadow.c copies into the VM and runs in ring 3 with no stack. It writes every entry of
 * some page tables over itself. %rsi points to their 32-bit page numbers, and %rcx, at least 1, counts them.
 */
#include "abi/machine.h"

    .section .rodata
    .globl shadow_stub, shadow_stub_end
shadow_stub:
    movl (%rsi), %edi
    shlq $12, %rdi
1:  movq (%rdi), %rax
    movq %rax, (%rdi)
    addq $8, %rdi
    testl $MACHINE_PAGE_SIZE - 1, %edi
    jnz 1b
    addq $4, %rsi
    decq %rcx
    jnz shadow_stub
    outl %eax, $MACHINE_CALL_FINISH
shadow_stub_end:

    .section .note.GNU-stack, "", @progbits

/*
 * Guest code, which stub.c copies into the VM and runs in ring 3 with no stack. For each routine, %rsi
 * points to a list of 32-bit words, and %rcx, at least 1, counts them.
 */
#include "abi/machine.h"

    .section .rodata
    .globl stub_code, stub_code_refresh_tables, stub_code_read_mxcsr, stub_code_end
stub_code:

/* The words are the page numbers of page tables. This writes every entry of those over itself. */
stub_code_refresh_tables:
    movl (%rsi), %edi
    shlq $12, %rdi
1:  movq (%rdi), %rax
    movq %rax, (%rdi)
    addq $8, %rdi
    testl $MACHINE_PAGE_SIZE - 1, %edi
    jnz 1b
    addq $4, %rsi
    decq %rcx
    jnz stub_code_refresh_tables
    outl %eax, $MACHINE_CALL_FINISH

/* MXCSR can be stored only to memory, so it goes by way of the first word. */
stub_code_read_mxcsr:
    stmxcsr (%rsi)
    movl (%rsi), %eax
    outl %eax, $MACHINE_CALL_FINISH
stub_code_end:

    .section .note.GNU-stack, "", @progbits

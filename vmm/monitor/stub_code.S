/*
 * Guest code, which stub.c copies into the VM and runs in ring 3 with no stack. For each routine, %rsi
 * points to a list of 32-bit words, and %rcx, at least 1, counts them.
 */
#include "abi/machine.h"

    .section .rodata
    .globl stub_code, stub_code_refresh_tables, stub_code_read_mxcsr, stub_code_end
stub_code:

/*
 * The words are runs of pages: 19 bits for the first, 12 for how many follow it, and a top bit. This writes
 * every 8 bytes of them, with zeros if that bit is set and otherwise over themselves.
 */
stub_code_refresh_tables:
    movq %rcx, %r8
1:  movl (%rsi), %edi
    movl %edi, %ecx
    andl $0x7ffff, %edi
    shlq $12, %rdi
    shrl $19, %ecx
    andl $0xfff, %ecx
    incl %ecx
    shll $9, %ecx
    xorl %eax, %eax
    cmpl %eax, (%rsi)
    jns 2f
    rep stosq
    jmp 3f
2:  .irp offset, 0, 8, 16, 24
    movq \offset(%rdi), %rax
    movq %rax, \offset(%rdi)
    .endr
    addq $32, %rdi
    subl $4, %ecx
    jnz 2b
3:  addq $4, %rsi
    decq %r8
    jnz 1b
    outl %eax, $MACHINE_CALL_FINISH

/* MXCSR can be stored only to memory, so it goes by way of the first word. */
stub_code_read_mxcsr:
    stmxcsr (%rsi)
    movl (%rsi), %eax
    outl %eax, $MACHINE_CALL_FINISH
stub_code_end:

    .section .note.GNU-stack, "", @progbits

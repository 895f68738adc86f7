/*
 * The vDSO: a small shared library, in which C libraries and Go look for the clocks. It lies in the kernel's own
 * code, which every process can see, and spares them the `syscall` instruction. Each function turns its call
 * into a jump to vdso_entry, and the kernel then returns straight to the caller.
 */
#include "syscall_numbers.h"

#define FUNCTIONS clock_gettime, clock_getres, gettimeofday, time, getcpu
#define FUNCTION_COUNT 5

    .set .Lnumber_clock_gettime, SYS_clock_gettime
    .set .Lnumber_clock_getres, SYS_clock_getres
    .set .Lnumber_gettimeofday, SYS_gettimeofday
    .set .Lnumber_time, SYS_time
    .set .Lnumber_getcpu, SYS_getcpu

    .text
    .balign 64
    .globl vdso
vdso:
    .byte 0x7f, 'E', 'L', 'F', 2, 1, 1, 0 /* 64 bits, little-endian, version 1 */
    .quad 0
    .short 3, 62 /* ET_DYN, EM_X86_64 */
    .long 1
    .quad 0, .Lsegments - vdso, 0 /* the entry, the segments and the sections */
    .long 0
    .short 64, 56, 2, 64, 0, 0 /* the header's size; the sizes and counts of segments and sections */

.Lsegments:
    .long 1, 5 /* PT_LOAD, to read and run */
    .quad 0, 0, 0, .Lend - vdso, .Lend - vdso, 64
    .long 2, 4 /* PT_DYNAMIC, to read */
    .quad .Ldynamic - vdso, .Ldynamic - vdso, .Ldynamic - vdso, .Lsymbols - .Ldynamic, .Lsymbols - .Ldynamic, 8

.Ldynamic:
    .quad 4, .Lhash - vdso            /* DT_HASH */
    .quad 5, .Lstrings - vdso         /* DT_STRTAB */
    .quad 6, .Lsymbols - vdso         /* DT_SYMTAB */
    .quad 10, .Lcode - .Lstrings      /* DT_STRSZ */
    .quad 11, 24                      /* DT_SYMENT */
    .quad 14, .Llibrary - .Lstrings   /* DT_SONAME */
    .quad 0x6ffffff0, .Lversions - vdso /* DT_VERSYM */
    .quad 0x6ffffffc, .Lversion - vdso /* DT_VERDEF */
    .quad 0x6ffffffd, 1               /* DT_VERDEFNUM */
    .quad 0, 0

.Lsymbols:
    .quad 0, 0, 0
    .irp function, FUNCTIONS
    .long .Lname_\function - .Lstrings
    .byte 0x12, 0 /* a global function */
    .short 1      /* in some section, so it is defined */
    .quad .Lcode_\function - vdso, 0
    .endr

/* One bucket, whose chain leads from the last symbol down to the first. */
.Lhash:
    .long 1, FUNCTION_COUNT + 1, FUNCTION_COUNT, 0
    .set .Lprevious, 0
    .rept FUNCTION_COUNT
    .long .Lprevious
    .set .Lprevious, .Lprevious + 1
    .endr

/* The one version, numbered 2, with the hash and the place of its name. Every function has it. */
.Lversion:
    .short 1, 0, 2, 1
    .long 0x3ae75f6, 20, 0, .Lversion_name - .Lstrings, 0
.Lversions:
    .short 0
    .fill FUNCTION_COUNT, 2, 2

.Lstrings:
    .byte 0
.Lversion_name:
    .asciz "LINUX_2.6"
.Llibrary:
    .asciz "linux-vdso.so.1"
    .irp function, FUNCTIONS
.Lname_\function:
    .asciz "__vdso_\function"
    .endr

.Lcode:
    .irp function, FUNCTIONS
.Lcode_\function:
    pop %rcx
    mov $.Lnumber_\function, %eax
    jmp vdso_entry
    .endr
.Lend:

    .section .note.GNU-stack, "", @progbits

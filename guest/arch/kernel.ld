/* The kernel runs where the direct map shows it. What a job writes is kept together, to touch few pages. */
#include "abi/machine.h"

ENTRY(boot_entry)

/* The flat file has no segments. These only keep the linker from making one that is both code and writable. */
PHDRS
{
    code PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
}

SECTIONS
{
    . = MACHINE_DIRECT_MAP + MACHINE_KERNEL;
    .text : {
        kernel_code_start = .;
        KEEP(*(.header))
        *(.text) /* assembly */
#include "order.ld"
        *(.text.*)
        kernel_code_end = .;
    } :code
    .rodata : {
        *(.rodata .rodata.* .data.rel.ro .data.rel.ro.* .got .got.plt)
        . = ALIGN(16);
        syscall_entries = .;
        KEEP(*(.syscalls))
        syscall_entries_end = .;
        backtrace_names = .;
        KEEP(*(.backtrace.names))
        backtrace_depths = .;
        KEEP(*(.backtrace.depths))
    }
    . = ALIGN(MACHINE_PAGE_SIZE);
    .data : { *(.data .data.*) } :data
    .bss : { *(.bss COMMON) *(.bss.*) }
    . = ALIGN(MACHINE_PAGE_SIZE);
    kernel_end = .;
    ASSERT(kernel_end < MACHINE_DIRECT_MAP + MACHINE_BOOT_RAM, "the kernel outgrew its boot RAM")
    /DISCARD/ : { *(.note .note.* .comment .eh_frame) }
}

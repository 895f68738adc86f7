/* A flat file at MACHINE_KERNEL in the direct map. */
PHDRS {
    code PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
}
SECTIONS {
    . = 0x7f0000010000;
    .text : { *(.header) *(.text*) *(.rodata*) } :code
    .data ALIGN(0x1000) : { *(.data*) *(.got*) } :data
    .bss : { *(.bss*) }
    /DISCARD/ : { *(.note*) *(.comment) *(.eh_frame) }
}

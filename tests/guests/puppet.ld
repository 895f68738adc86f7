/* A flat file at MACHINE_KERNEL in the direct map. */
SECTIONS {
    . = 0x7f0000010000;
    .text : { *(.header) *(.text*) *(.rodata*) }
    .data ALIGN(0x1000) : { *(.data*) *(.got*) }
    .bss : { *(.bss*) }
    /DISCARD/ : { *(.note*) *(.comment) *(.eh_frame) }
}

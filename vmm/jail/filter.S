/* Embeds the BPF program that the program's jail_rules.c compiled. */
    .section .rodata
    .globl jail_filter, jail_filter_length
    .balign 8
jail_filter:
    .incbin JAIL_FILTER_FILE
jail_filter_length:
    .short (jail_filter_length - jail_filter) / 8

    .section .note.GNU-stack, "", @progbits

/* Files that are built into the command. */
#ifndef COMMON_EMBED_H
#define COMMON_EMBED_H

/* Defines `name` as the text of the file at `path`, from the checkout's root. List the file in rules.mk. */
#define EMBED_TEXT(name, path)                                                                               \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");                 \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */

#endif

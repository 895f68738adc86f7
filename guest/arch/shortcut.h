/*
 * Shortcuts for system calls. On PVM the `syscall` instruction costs twenty times what it does on Linux, so
 * one that a process keeps running is turned into a jump, in that process's own copy of the code.
 */
#ifndef GUEST_ARCH_SHORTCUT_H
#define GUEST_ARCH_SHORTCUT_H

#include "arch/frame.h"
#include "memory/space.h"

/* Must hear of each call that was made with the instruction, before it is served. */
void shortcut_count(const struct frame *frame);

/* Moves a task that was interrupted halfway along a shortcut back to its start. */
void shortcut_rewind(struct frame *frame);

/* Must hear of a range before its mapping or protection changes. Takes out the shortcuts that this could
 * break. */
void shortcut_forget(struct address_space *space, uintptr_t start, uintptr_t end);

#endif

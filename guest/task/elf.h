/* Mapping ELF programs. */
#ifndef GUEST_TASK_ELF_H
#define GUEST_TASK_ELF_H

#include "fs/file.h"
#include "memory/space.h"

struct elf_image {
    uintptr_t bias; /* added to the file's addresses */
    uintptr_t entry, headers, end;
    size_t header_count;
    bool wants_executable_stack;
    bool protects_relocations; /* its loader will make at least a page of it read-only */
    char interpreter[256];     /* or "" */
};

/* A position-independent file goes at `base`, or anywhere if that is 0. -ENOEXEC unless it is for x86-64. */
int elf_map(struct address_space *space, struct file *file, uintptr_t base, struct elf_image *image);

#endif

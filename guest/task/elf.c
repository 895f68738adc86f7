/* Maps an ELF file's segments. Relocation is left to the program's own dynamic loader. */
#include "task/elf.h"

#include "memory/table.h"

#include <elf.h>
#include <sys/mman.h>

#define SEGMENT_COUNT_MAX 64

static bool read_exactly(struct file *file, void *buffer, size_t size, int64_t offset)
{
    return offset >= 0 && file->operations->read(file, buffer, size, &offset) == (long)size;
}

/* The file's last page goes on past the segment's data, into what must be zeros. */
static int clear_page_tail(struct address_space *space, uintptr_t address)
{
    uintptr_t page = ROUND_DOWN(address, PAGE_SIZE);
    int error = space_populate(space, space_find(space, page), page, page + PAGE_SIZE, true);
    if (!error)
        memset(physical_pointer((*table_find(space, page) & ENTRY_ADDRESS) + address % PAGE_SIZE), 0,
               PAGE_SIZE - address % PAGE_SIZE);
    return error == -ENXIO ? -ENOEXEC : error;
}

static int map_segment(struct address_space *space, struct file *file, const Elf64_Phdr *segment,
                       uintptr_t bias)
{
    uintptr_t start = bias + segment->p_vaddr, data_end = start + segment->p_filesz;
    uintptr_t end = ROUND_UP(start + segment->p_memsz, PAGE_SIZE);
    struct region region = {
        .start = ROUND_DOWN(start, PAGE_SIZE),
        .end = ROUND_UP(data_end, PAGE_SIZE),
        .protection = (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                      (segment->p_flags & PF_X ? PROT_EXEC : 0),
        .may_write = true,
        .file = file,
        .offset = ROUND_DOWN(segment->p_offset, PAGE_SIZE),
    };
    if (region.start < USER_START || end > MAPPINGS_END)
        return -ENOEXEC;

    if (segment->p_filesz) {
        int error = space_map(space, &region);
        if (!error && segment->p_memsz > segment->p_filesz && data_end % PAGE_SIZE && segment->p_flags & PF_W)
            error = clear_page_tail(space, data_end);
        if (error)
            return error;
        space_fill_ahead(space, region.start, region.end, true);
        region.start = region.end;
    }
    region.end = end;
    region.file = NULL;
    region.offset = 0;
    if (region.start == region.end)
        return 0;
    int error = space_map(space, &region);
    if (!error)
        space_fill_ahead(space, region.start, region.end, true);
    return error;
}

/* Checks the segments, and finds the addresses that they span. */
static int measure(const Elf64_Phdr *segments, size_t count, uintptr_t *start, uintptr_t *end)
{
    *start = USER_END;
    *end = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_vaddr > USER_END || segment->p_memsz > USER_END ||
            segment->p_filesz > segment->p_memsz || (segment->p_vaddr - segment->p_offset) % PAGE_SIZE)
            return -ENOEXEC;
        *start = MIN(*start, ROUND_DOWN(segment->p_vaddr, PAGE_SIZE));
        *end = MAX(*end, ROUND_UP(segment->p_vaddr + segment->p_memsz, PAGE_SIZE));
    }
    return *start < *end ? 0 : -ENOEXEC;
}

int elf_map(struct address_space *space, struct file *file, uintptr_t base, struct elf_image *image)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[SEGMENT_COUNT_MAX];
    uintptr_t start, end;
    if (!read_exactly(file, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64 ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN) || header.e_phentsize != sizeof *segments ||
        header.e_phnum > SEGMENT_COUNT_MAX ||
        !read_exactly(file, segments, header.e_phnum * sizeof *segments, header.e_phoff) ||
        measure(segments, header.e_phnum, &start, &end))
        return -ENOEXEC;

    uintptr_t bias = header.e_type == ET_DYN ? space_find_gap(space, base, end - start) - start : 0;
    *image = (struct elf_image){
        .bias = bias, .entry = bias + header.e_entry, .end = bias + end, .header_count = header.e_phnum};

    int error = image->entry < USER_END ? 0 : -ENOEXEC;
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum && !error; segment++) {
        if (segment->p_type == PT_INTERP &&
            (segment->p_filesz >= sizeof image->interpreter ||
             !read_exactly(file, image->interpreter, segment->p_filesz, segment->p_offset)))
            error = -ENOEXEC;
        image->protects_relocations |=
            segment->p_type == PT_GNU_RELRO && segment->p_memsz >= PAGE_SIZE - segment->p_vaddr % PAGE_SIZE;
        if (segment->p_type == PT_GNU_STACK)
            image->wants_executable_stack = segment->p_flags & PF_X;
        if (segment->p_type != PT_LOAD)
            continue;
        if (header.e_phoff - segment->p_offset < segment->p_filesz)
            image->headers = bias + segment->p_vaddr + (header.e_phoff - segment->p_offset);
        error = map_segment(space, file, segment, bias);
    }
    return error;
}

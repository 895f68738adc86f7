/*
 * A panic ends the VM with one line of text: the cause, and the functions that led to it, innermost first.
 *
 *     page 3f000 is released but free, in page_release+0x9a < space_unmap < sys_munmap < syscall_dispatch
 *
 * The kernel keeps no frame pointer, which would slow every call. Instead the build gives it two tables, made
 * by backtrace_tables.py: the name of each function, and the size of its stack frame at each instruction.
 * Only a panic reads them, so they cost a VM nothing, and a saved sandbox has the tables of its own kernel.
 */
#include "arch/cpu.h"

#define SEPARATOR " < "
#define CUT_SHORT SEPARATOR "..."

extern const char kernel_code_start[], kernel_code_end[], return_from_trap[];
extern const uint8_t backtrace_names[], backtrace_depths[];

/* A place in the chain of calls. */
struct place {
    uintptr_t rip, rsp;
    bool is_return_address; /* so the instruction at work is the call before rip */
};

/* Numbers in the tables take seven bits from each byte, lowest first. A clear top bit marks the last byte. */
static size_t read_number(const uint8_t **table)
{
    size_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*table)++;
        number |= (size_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return number;
    }
}

/* Returns the name of the function that holds the address, and gives its start. NULL if there is none. */
static const char *find_function(uintptr_t address, uintptr_t *start)
{
    const uint8_t *row = backtrace_names;
    *start = (uintptr_t)kernel_code_start;
    for (size_t length; (length = read_number(&row)); *start += length) {
        if (address - *start < length)
            return (const char *)row;
        row += strlen((const char *)row) + 1;
    }
    return NULL;
}

/* Returns the size of the stack frame at an instruction, with its return address, or 0 if it is not known. */
static size_t find_frame_size(uintptr_t address)
{
    const uint8_t *row = backtrace_depths;
    for (uintptr_t start = (uintptr_t)kernel_code_start, length; (length = read_number(&row));
         start += length) {
        size_t words = read_number(&row);
        if (address - start < length)
            return words * sizeof(uintptr_t);
    }
    return 0;
}

/* The stack may be damaged, and touching RAM that was not granted would end the VM as out of memory. */
static bool is_in_ram(uintptr_t address, size_t size)
{
    return address - MACHINE_DIRECT_MAP <= machine->ram_bytes - size;
}

/* Moves to the caller, or to the kernel code that a trap interrupted. False at the end of the chain. */
static bool step_out(struct place *place)
{
    if (place->rip == (uintptr_t)return_from_trap && is_in_ram(place->rsp, sizeof(struct frame))) {
        const struct frame *frame = (const struct frame *)place->rsp;
        *place = (struct place){frame->rip, frame->rsp, false};
    } else {
        size_t size = find_frame_size(place->rip - place->is_return_address);
        if (!size || !is_in_ram(place->rsp, size))
            return false;
        uintptr_t rsp = place->rsp + size;
        *place = (struct place){((const uintptr_t *)rsp)[-1], rsp, true};
    }
    return place->rip > (uintptr_t)kernel_code_start && place->rip <= (uintptr_t)kernel_code_end;
}

static void append_backtrace(char *text, size_t length, size_t size, struct place place)
{
    uintptr_t start;
    const char *name = find_function(place.rip - place.is_return_address, &start);
    if (!name) {
        format(text + length, size - length, ", at %lx, which is not the kernel's code", place.rip);
        return;
    }
    length += format(text + length, size - length, ", in %s+0x%lx", name, place.rip - start);
    while (step_out(&place) && (name = find_function(place.rip - place.is_return_address, &start))) {
        if (length + strlen(SEPARATOR) + strlen(name) + sizeof CUT_SHORT > size) {
            format(text + length, size - length, CUT_SHORT);
            return;
        }
        length += format(text + length, size - length, SEPARATOR "%s", name);
    }
}

static _Noreturn void panic_at(struct place place, const char *pattern, va_list arguments)
{
    /* If making the backtrace traps, the second panic reports what the first has written so far. */
    static bool has_begun;
    if (!has_begun) {
        has_begun = true;
        char *text = (char *)machine->panic_text;
        size_t length = format_list(text, sizeof machine->panic_text, pattern, arguments);
        append_backtrace(text, length, sizeof machine->panic_text, place);
    }
    for (;;)
        machine_call(MACHINE_CALL_PANIC, 0);
}

void panic(const char *pattern, ...)
{
    struct place caller = {(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(), true};
    va_list arguments;
    va_start(arguments, pattern);
    panic_at(caller, pattern, arguments);
}

void panic_in_trap(const struct frame *frame, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    panic_at((struct place){frame->rip, frame->rsp, false}, pattern, arguments);
}

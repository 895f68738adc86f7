/* execve. Everything that can fail is done in a new address space before the old program is given up. */
#include "arch/cpu.h"
#include "fs/calls.h"
#include "fs/inode.h"
#include "memory/leftover.h"
#include "task/clock.h"
#include "task/elf.h"
#include "task/futex.h"
#include "task/process.h"
#include "task/signal.h"
#include "task/strings.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/mman.h>

#define PROGRAM_BASE 0x555555400000UL
#define FIRST_STACK_SIZE (4UL << 20) /* it grows from there, up to RLIMIT_STACK */
#define FILLED_STACK_SIZE (32UL << 10)
#define SCRIPT_LINE_MAX 256
#define SCRIPT_DEPTH_MAX 6
#define HWCAP2_FSGSBASE 2
#define PLATFORM "x86_64"

struct program {
    char path[PATH_MAX];               /* as the caller gave it */
    char interpreter[SCRIPT_LINE_MAX]; /* of the last script, or "" */
    struct identity *identity;         /* NULL if it stays the same */
    bool is_secure;
    struct strings strings;
    struct file *file;
    struct address_space *space;
    struct elf_image image, loader;
};

static const char *path_to_run(const struct program *program)
{
    return program->interpreter[0] ? program->interpreter : program->path;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

/* Turns the run of a script into that of the interpreter on its first line, which may have one argument. */
static int follow_script_line(struct program *program, char *line)
{
    char *end = strchr(line, '\n');
    for (end = end ? end : line + strlen(line); end > line && is_blank(end[-1]);)
        end--;
    *end = 0;
    while (is_blank(*line))
        line++;
    char *argument = line;
    while (*argument && !is_blank(*argument))
        argument++;
    while (is_blank(*argument))
        *argument++ = 0;

    int error = *line ? strings_prepend(&program->strings, path_to_run(program), true) : -ENOEXEC;
    if (!error && *argument)
        error = strings_prepend(&program->strings, argument, false);
    memcpy(program->interpreter, line, strlen(line) + 1);
    return error ? error : strings_prepend(&program->strings, line, false);
}

static int open_program(struct program *program)
{
    for (int depth = 0; depth < SCRIPT_DEPTH_MAX; depth++) {
        char line[SCRIPT_LINE_MAX + 1] = {0};
        struct file *file;
        int error = file_open_executable(path_to_run(program), &file);
        if (error)
            return error;
        file->operations->read(file, line, SCRIPT_LINE_MAX, &(int64_t){0});
        if (line[0] != '#' || line[1] != '!') {
            program->file = file;
            return 0;
        }
        file_release(file);
        if ((error = follow_script_line(program, line + 2)))
            return error;
    }
    return -ELOOP;
}

static int map_program(struct program *program)
{
    const struct region stack = {
        .start = USER_END - FIRST_STACK_SIZE,
        .end = USER_END,
        .protection = PROT_READ | PROT_WRITE,
        .may_write = true,
        .stack = true,
    };
    struct address_space *space = program->space = space_create(program->file);
    int error = space ? space_map(space, &stack) : -ENOMEM;
    if (error || (error = elf_map(space, program->file, PROGRAM_BASE, &program->image)))
        return error;
    if (program->image.wants_executable_stack &&
        (error = space_protect(space, stack.start, stack.end, stack.protection | PROT_EXEC)))
        return error;
    space_fill_ahead(space, stack.end - FILLED_STACK_SIZE, stack.end, true);
    space->break_start = space->break_end = program->image.end;
    if (!program->image.interpreter[0])
        return 0;

    struct file *loader;
    space->is_loading = program->image.protects_relocations;
    if ((error = file_open_executable(program->image.interpreter, &loader)))
        return error;
    error = elf_map(space, loader, 0, &program->loader);
    file_release(loader);
    return error == -ENOEXEC ? -ELIBBAD : error;
}

static int push(uintptr_t *stack, const void *bytes, size_t size)
{
    return user_copy((void *)(*stack -= size), bytes, size);
}

/* Lays out what the System V ABI promises a new program, and gives its stack pointer; 0 without memory. */
static uintptr_t build_stack(const struct program *program, struct process *process)
{
    const struct strings *strings = &program->strings;
    uint8_t random_bytes[16];
    random_fill(random_bytes, sizeof random_bytes);

    uintptr_t stack = USER_END - sizeof(uint64_t);
    int error = push(&stack, program->path, strlen(program->path) + 1);
    uintptr_t path = process->environment_end = stack;
    error |= push(&stack, strings->bytes, strings->size);
    process->arguments_start = stack;
    process->arguments_end = stack + strings->argument_size;
    error |= push(&stack, PLATFORM, sizeof PLATFORM);
    uintptr_t platform = stack;
    error |= push(&stack, random_bytes, sizeof random_bytes);

    const uint64_t auxiliary[][2] = {
        {AT_PHDR, program->image.headers},
        {AT_PHENT, sizeof(Elf64_Phdr)},
        {AT_PHNUM, program->image.header_count},
        {AT_PAGESZ, PAGE_SIZE},
        {AT_BASE, program->loader.bias},
        {AT_ENTRY, program->image.entry},
        {AT_UID, current->identity->user.real},
        {AT_EUID, current->identity->user.effective},
        {AT_GID, current->identity->group.real},
        {AT_EGID, current->identity->group.effective},
        {AT_SECURE, program->is_secure},
        {AT_PLATFORM, platform},
        {AT_CLKTCK, 100},
        {AT_HWCAP2, HWCAP2_FSGSBASE},
        {AT_MINSIGSTKSZ, PAGE_SIZE},
        {AT_RANDOM, stack},
        {AT_EXECFN, path},
        {AT_SYSINFO, (uintptr_t)syscall_entry},
        {AT_SYSINFO_EHDR, (uintptr_t)vdso},
        {AT_NULL, 0},
    };

    /* The count, then two lists that each end in a null pointer, which the new stack already holds. */
    size_t word_count = 1 + strings->count + 2;
    uint64_t *words = (void *)ROUND_DOWN(stack - sizeof auxiliary - word_count * sizeof *words, 16);
    error |= user_copy(words, &strings->argument_count, sizeof *words);
    for (size_t index = 0, offset = 0; index < strings->count; index++) {
        uintptr_t address = process->arguments_start + offset;
        error |= user_copy(words + 1 + index + (index >= strings->argument_count), &address, sizeof address);
        offset += strlen(strings->bytes + offset) + 1;
    }
    error |= user_copy(words + word_count, auxiliary, sizeof auxiliary);
    return error ? 0 : (uintptr_t)words;
}

static int end_other_tasks(struct process *process)
{
    if (!current->killed)
        process_kill_others(process);
    while (process->task_count > 1 && !current->killed)
        wait_uninterrupted(&process->changed, NO_DEADLINE);
    return current->killed ? -EINTR : 0;
}

static void forget_old_program(struct process *process)
{
    signal_forget_handlers(process);
    current->signal_stack = (stack_t){.ss_flags = SS_DISABLE};
    current->clear_id_address = NULL;
    current->sequence = NULL;
    if (current->id != process->id) {
        task_delist(current);
        task_enlist(current);
    }
    process->exit_signal = SIGCHLD;
    files_close_on_exec(process->files);
    alarm_forget(process, true);
    process_return_space(process);
    process->has_executed = true;
    process_forget_shortage(process);
}

static void take_identity(struct program *program, struct process *process)
{
    /* The thread that goes on need not be the one whose identity stood for the process. */
    identity_adopt(program->identity ? program->identity : identity_hold(current->identity));
    program->identity = NULL;
    process->is_private = program->is_secure || !caller_may(process->program->inode, R_OK);
    if (program->is_secure)
        process->parent_death_signal = 0;
}

/* Swaps the process's file and space with the program's, which the caller then releases. */
static void start_program(struct program *program, struct process *process)
{
    struct address_space *old_space = process->space;
    struct file *old_file = process->program;
    futex_abandon_locks();
    if (!process->borrowing_space)
        process->peak_pages = process_peak_pages(process);
    process->space = program->space;
    process->program = program->file;
    program->space = old_space;
    program->file = old_file;
    if (!process->space->is_loading)
        leftover_release(process->space);
    space_activate(process->space);
    forget_old_program(process);
    take_identity(program, process);

    uintptr_t stack = build_stack(program, process);
    if (!stack)
        process_kill_for_memory(process);
    context_start_program(&current->context,
                          program->image.interpreter[0] ? program->loader.entry : program->image.entry,
                          stack);
}

SYSCALL_PARTIAL("Only 64-bit programs run.", execve, execveat);

SYSCALL(execve, const char *path, char *const *arguments, char *const *environment)
{
    struct program program = {0};
    char name[sizeof current->name];
    long length = user_copy_string(program.path, path, sizeof program.path);
    if (length < 0)
        return length;
    const char *slash = strrchr(program.path, '/');
    format(name, sizeof name, "%s", slash ? slash + 1 : program.path);

    int error = strings_gather(&program.strings, arguments, environment);
    if (!error && !(error = open_program(&program)) && !(error = map_program(&program)) &&
        !(error = identity_for_program(program.file, &program.identity, &program.is_secure)) &&
        !(error = end_other_tasks(current->process))) {
        start_program(&program, current->process);
        memcpy(current->name, name, sizeof name);
    }

    if (program.space)
        space_release(program.space);
    if (program.file)
        file_release(program.file);
    identity_release(program.identity);
    heap_free(program.strings.bytes);
    return error;
}

SYSCALL(execveat, int directory, const char *user_path, char *const *arguments, char *const *environment,
        int flags)
{
    struct stat status;
    int error = flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)
                    ? -EINVAL
                    : sys_newfstatat(directory, user_path, &status, flags);
    if (error || S_ISLNK(status.st_mode))
        return error ? error : -ELOOP;

    char path[PATH_MAX];
    size_t prefix = format(path, sizeof path, "/proc/self/fd/%d/", directory);
    long length = user_copy_string(path + prefix, user_path, sizeof path - prefix);
    if (length < 0 || (!length && !(flags & AT_EMPTY_PATH)))
        return length ? length : -ENOENT;
    if (!length)
        path[prefix - 1] = 0;
    return sys_execve(directory == AT_FDCWD || path[prefix] == '/' ? path + prefix : path, arguments,
                      environment);
}

/* The guest kernel starts the command itself. The image's runner, if it has one, sleeps through the job. */
#include "command.h"
#include "common/error.h"
#include "vmm/library/list.h"
#include "vmm/library/vm/vm.h"

#include <errno.h>
#include <sys/stat.h>

bool command_check_job(const struct mayfly_job *job, struct mayfly_error *error)
{
    for (const char *const *entry = job->environment; entry && *entry; entry++)
        if (!list_is_variable(*entry))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"%.100s\" is not of the form NAME=VALUE",
                               *entry);
    for (size_t i = 0; i < job->file_count; i++)
        if (!job->files[i].path || !*job->files[i].path || strlen(job->files[i].path) >= PATH_MAX)
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a file's path must have 1 to %d bytes",
                               PATH_MAX - 1);
    if (job->converse && job->input_as_file)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a conversation's input cannot be a file");
    if (job->code.size > INT32_MAX || job->input.size > INT32_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "code and input must each be under 2 GiB");
    return true;
}

void command_resolve(struct buffer *whole, const struct mayfly_vm *vm, const struct mayfly_program *program,
                     const char *path)
{
    if (program && *path && *path != '/' && vm->image->start.directory.size)
        buffer_printf(whole, "%s/", vm->image->start.directory.data);
    buffer_append_string(whole, path);
}

/* A user whom the image or the job names often cannot write in the working folder, but is given the files. */
void command_send_files(struct mayfly_vm *vm, const struct mayfly_program *program,
                        const struct mayfly_job *job)
{
    bool names_user = vm->image->start.user.size || (program && program->user);
    uint32_t user_id = names_user ? PROTOCOL_USER_INSTALLER : PROTOCOL_USER_ID;
    struct buffer path = {0};
    for (size_t i = 0; i < job->file_count; i++) {
        struct vm_file_order order = {PROTOCOL_FILE_WRITE, user_id, .file = job->files[i]};
        buffer_truncate(&path, 0);
        command_resolve(&path, vm, program, order.file.path);
        if (S_ISDIR(order.file.mode)) {
            order.operation = PROTOCOL_FILE_MKDIR;
            buffer_append_string(&path, "/."); /* so that a file of that name gives ENOTDIR, and not EEXIST */
        }
        if (path.failed)
            vm_out_of_memory(vm);
        order.file.path = path.data;
        vm_file(vm, order);
        if (job->file_times_ns)
            vm_file(vm, (struct vm_file_order){PROTOCOL_FILE_SET_TIME, user_id, .file.path = path.data,
                                               .modified_ns = job->file_times_ns[i]});
    }
    buffer_free(&path);
}

static void find_directory(struct buffer *directory, const struct mayfly_vm *vm,
                           const struct mayfly_program *program)
{
    const char *given = program->directory ?: "";
    if (*given != '/')
        buffer_printf(directory, "%s%s", vm->image->start.directory.data ?: "/home/user", *given ? "/" : "");
    buffer_append_string(directory, given);
}

static void list_words(struct buffer *words, const struct mayfly_vm *vm, const struct mayfly_program *program,
                       const struct mayfly_job *job)
{
    const struct manifest_start *start = &vm->image->start;
    if (program->name)
        list_add(words, program->name);
    else
        buffer_append(words, buffer_data(&start->entrypoint), start->entrypoint.size);
    if (program->name || (job->arguments && *job->arguments))
        list_add_all(words, job->arguments);
    else
        buffer_append(words, buffer_data(&start->command), start->command.size);
}

/* An image from Docker has no USER variable, so it is given none. */
static void list_variables(struct buffer *variables, const struct opened_image *image,
                           const struct account *account)
{
    if (!image->start.user.size)
        buffer_printf(variables, "USER=%s%c", account->name, 0);
    if (!image->sets_home)
        buffer_printf(variables, "HOME=%s%c", account->home, 0);
}

bool command_start(struct mayfly_vm *vm, const struct mayfly_program *program, const struct mayfly_job *job,
                   const struct account *account, struct mayfly_error *error)
{
    if (!program->name && !vm->image->start.entrypoint.size && !vm->image->start.command.size)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "give a PROGRAM or a command to run: the image has no CMD or ENTRYPOINT");
    static const struct protocol_execute groups_of_the_image_user;
    struct buffer directory = {0};
    find_directory(&directory, vm, program);
    struct vm_spawn spawn = {.directory = directory.data,
                             .user_id = account ? account->user_id : PROTOCOL_USER_ID,
                             .execute = account ? &account->groups : &groups_of_the_image_user,
                             .terminal = program->terminal,
                             .input_as_file = job->input_as_file};
    list_words(&spawn.arguments, vm, program, job);
    if (account)
        list_variables(&spawn.variables, vm->image, account);
    list_add_all(&spawn.variables, job->environment);
    if (directory.failed)
        vm_out_of_memory(vm);
    bool ok = vm_spawn(vm, &spawn, error);
    buffer_free(&directory);
    vm->session.has_terminal = program->terminal;
    if (ok && program->terminal && job->input_from_fd)
        vm_copy_window(vm, job->input_fd);
    return ok;
}

static const char *describe(const char *name, int error_number)
{
    if (error_number == ENOENT && !strchr(name, '/'))
        return "there is no such program in the guest's PATH";
    if (error_number == EACCES)
        return "it is not a file that this user may execute";
    if (error_number == ENOEXEC)
        return "it is neither an x86-64 Linux program nor a script that starts with #!";
    if (error_number == ELIBACC)
        return "the interpreter or the dynamic loader that it names is not in the image (or its #! line ends "
               "in CR LF)";
    return strerror(error_number);
}

int command_fail(struct mayfly_vm *vm, const struct mayfly_program *program, const struct mayfly_job *job,
                 int error_number)
{
    enum mayfly_status status = error_number == ENOMEM ? MAYFLY_MEMORY_LIMIT : MAYFLY_ERROR;
    struct buffer subject = {0};
    if (vm->session.bad_directory) {
        find_directory(&subject, vm, program);
        vm_end(vm, status, "cannot enter the guest's folder %.150s: %s", buffer_data(&subject),
               strerror(error_number));
    } else {
        list_words(&subject, vm, program, job);
        vm_end(vm, status, "cannot run %.150s: %s", buffer_data(&subject),
               describe(buffer_data(&subject), error_number));
    }
    buffer_free(&subject);
    return error_number == ENOENT && !vm->session.bad_directory ? COMMAND_NOT_FOUND : COMMAND_NOT_STARTED;
}

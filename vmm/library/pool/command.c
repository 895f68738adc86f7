/* The guest kernel starts the command itself. The image's runner, if it has one, sleeps through the job. */
#include "command.h"
#include "vmm/library/list.h"
#include "vmm/library/vm/vm.h"

#include <errno.h>

bool command_start(struct mayfly_vm *vm, const struct mayfly_program *program, const struct mayfly_job *job,
                   const struct account *account, struct mayfly_error *error)
{
    struct buffer directory = {0};
    if (program->directory)
        buffer_printf(&directory, "%s%s", *program->directory == '/' ? "" : "/home/user/",
                      program->directory);
    struct vm_spawn spawn = {
        .directory = directory.data, .user_id = account->user_id, .execute = &account->groups};
    list_add(&spawn.arguments, program->name);
    list_add_all(&spawn.arguments, job->arguments);
    buffer_append(&spawn.variables, buffer_data(&account->variables), account->variables.size);
    list_add_all(&spawn.variables, job->environment);
    if (directory.failed || account->variables.failed)
        vm_out_of_memory(vm);
    bool ok = vm_spawn(vm, &spawn, error);
    buffer_free(&directory);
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

int command_fail(struct mayfly_vm *vm, const struct mayfly_program *program, int error_number)
{
    enum mayfly_status status = error_number == ENOMEM ? MAYFLY_MEMORY_LIMIT : MAYFLY_ERROR;
    if (vm->session.bad_directory) {
        vm_end(vm, status, "cannot enter the guest's folder %.150s: %s",
               program->directory ? program->directory : "/home/user", strerror(error_number));
        return COMMAND_NOT_STARTED;
    }
    vm_end(vm, status, "cannot run %.150s: %s", program->name, describe(program->name, error_number));
    return error_number == ENOENT ? COMMAND_NOT_FOUND : COMMAND_NOT_STARTED;
}

/* Runs a whole job: queues all of it for a VM at once, then gathers events until the VM stops. */
#include "job.h"
#include "command.h"
#include "common/clock.h"
#include "common/error.h"
#include "conversation.h"
#include "fetch.h"
#include "pool.h"
#include "result.h"
#include "vmm/library/list.h"
#include "vmm/library/vm/vm.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define TICK_MS 100

struct run {
    const struct mayfly_job *job;
    const struct mayfly_program *program; /* NULL if the job is for the runner */
    bool resumes;                         /* the program is in the template already */
    int unstarted_exit_code;              /* not 0 if the program could not be started */
    struct mayfly_result *result;
    struct mayfly_vm *vm;
    size_t file_replies; /* to the requests of command_send_files */
    struct fetch fetch;
};

static void send_script(struct mayfly_vm *vm, const struct mayfly_job *job)
{
    struct buffer arguments = {0}, environment = {0};
    list_add_all(&arguments, job->arguments);
    list_add_all(&environment, job->environment);
    const struct mayfly_bytes fields[] = {bytes_of_string("run"), job->code,
                                          bytes_of_string(job->filename ? job->filename : ""),
                                          buffer_bytes(&arguments), buffer_bytes(&environment)};
    if (arguments.failed || environment.failed)
        vm_out_of_memory(vm);
    mayfly_vm_send(vm, MAYFLY_MAIN, (struct mayfly_message){fields, sizeof fields / sizeof *fields});
    buffer_free(&arguments);
    buffer_free(&environment);
}

static void take_output(struct run *run, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    const struct mayfly_job *job = run->job;
    if (job->on_output && !job->on_output(job->context, stream, bytes))
        vm_end(run->vm, MAYFLY_ERROR, "the caller ended the job");
    if (!job->on_output && !result_add_output(run->result, stream, bytes))
        vm_out_of_memory(run->vm);
}

static void take_message(struct run *run, const struct mayfly_message *message)
{
    const struct result_storage *storage = run->result->storage;
    uint64_t limit = run->vm->session.message_limit;
    if (!result_add_message(run->result, message))
        vm_out_of_memory(run->vm);
    else if (storage->message_bytes > limit)
        vm_end(run->vm, MAYFLY_OUTPUT_LIMIT, "the results are larger than %lu bytes", limit);
}

static size_t requests_per_file(const struct mayfly_job *job)
{
    return job->file_times_ns ? 2 : 1;
}

/* A failed write is the job's status and not an error of the call, because a guest could forge the reply. */
static void take_write_reply(struct run *run, int error_number)
{
    const struct mayfly_file *file = &run->job->files[run->file_replies++ / requests_per_file(run->job)];
    /* A folder may be there already, and be someone else's, whose time cannot be set. */
    if (!error_number || (S_ISDIR(file->mode) && (error_number == EEXIST || error_number == EPERM)))
        return;
    bool full = error_number == ENOMEM || (error_number == ENOSPC && !run->job->limits.disk_mib);
    vm_end(run->vm, full ? MAYFLY_MEMORY_LIMIT : MAYFLY_ERROR, "cannot write %.150s in the VM: %s",
           file->path, strerror(error_number));
}

static void take_event(void *context, const struct mayfly_event *event)
{
    struct run *run = context;
    const struct mayfly_job *job = run->job;
    /* The runner is not part of a command's job, even if the command wakes it or kills it. */
    if (run->program && event->process == MAYFLY_MAIN)
        return;
    switch (event->type) {
    case MAYFLY_EVENT_OUTPUT:
        take_output(run, event->stream, event->bytes);
        break;
    case MAYFLY_EVENT_MESSAGE:
        take_message(run, &event->message);
        break;
    case MAYFLY_EVENT_FILE:
        if (run->file_replies < job->file_count * requests_per_file(job))
            take_write_reply(run, event->error_number);
        else
            fetch_take_reply(&run->fetch, event);
        break;
    case MAYFLY_EVENT_SPAWNED:
        if (run->program && event->error_number)
            run->unstarted_exit_code = command_fail(run->vm, run->program, job, event->error_number);
        break;
    case MAYFLY_EVENT_EXITED:
        mayfly_result_take_end(run->result, event);
        if (run->vm->session.lifetime == MAYFLY_UNTIL_LIMIT)
            fetch_start(&run->fetch, run->vm, job, run->program, run->result);
        break;
    case MAYFLY_EVENT_USAGE:
        fetch_take_end(&run->fetch, event);
        break;
    case MAYFLY_EVENT_STOPPED:
        mayfly_result_take_end(run->result, event);
        fetch_take_end(&run->fetch, event);
        break;
    default:
        break;
    }
}

/* False only if the command is invalid. */
static bool send_command(struct run *run, struct mayfly_error *error)
{
    struct account account;
    const char *user = run->program->user;
    if (user && !account_find(&account, run->vm, user, take_event, run)) {
        run->unstarted_exit_code = COMMAND_NOT_STARTED;
        return true;
    }
    if (user && run->job->file_count)
        account_choose(run->vm, &account, 0);
    command_send_files(run->vm, run->program, run->job);
    if (run->resumes) {
        run->vm->session.main_process = run->vm->session.last_process;
        return true;
    }
    return command_start(run->vm, run->program, run->job, user ? &account : NULL, error);
}

static void send_code(const struct run *run)
{
    command_send_files(run->vm, run->program, run->job);
    if (run->job->input_as_file) {
        struct protocol_frame open = {
            .type = PROTOCOL_INPUT, .flags = PROTOCOL_INPUT_OPEN | PROTOCOL_MORE, .id = MAYFLY_MAIN};
        vm_submit(run->vm, open, (struct mayfly_bytes){0}, (struct mayfly_bytes){0});
        if (!run->vm->session.late_input)
            vm_give_late_input(run->vm, run->job->input);
    }
    if (run->job->request.count)
        mayfly_vm_send(run->vm, MAYFLY_MAIN, run->job->request);
    else
        send_script(run->vm, run->job);
}

static void connect_input(const struct run *run)
{
    struct mayfly_vm *vm = run->vm;
    const struct mayfly_job *job = run->job;
    if (job->signals_from_fd)
        vm->session.signal_fd = job->signal_fd;
    if (job->input_from_fd && job->input_fd >= 0) {
        vm->session.input_fd = job->input_fd;
    } else if (run->program || !job->input_as_file) {
        mayfly_vm_write_input(vm, vm->session.main_process, job->input);
        mayfly_vm_close_input(vm, vm->session.main_process);
    }
}

static void gather_with_ticks(struct run *run)
{
    struct mayfly_vm *vm = run->vm;
    int64_t start_cpu_ms = monitor_cpu_ms(&vm->monitor), due_ms = clock_now_ms() + TICK_MS;
    while (!vm->session.reported) {
        struct mayfly_event event;
        int64_t left_ms = due_ms - clock_now_ms();
        if (left_ms > 0) {
            if (mayfly_vm_next_event(vm, &event, (int)left_ms))
                take_event(run, &event);
            continue;
        }
        double cpu_ms = (double)(monitor_cpu_ms(&vm->monitor) - start_cpu_ms);
        if (!vm->session.ending && !vm->session.stopped && !run->job->on_tick(run->job->context, vm, cpu_ms))
            vm_end(vm, MAYFLY_ERROR, "the caller ended the job");
        due_ms = clock_now_ms() + TICK_MS;
    }
}

static void gather(struct run *run)
{
    struct mayfly_event event;
    if (run->job->on_tick)
        gather_with_ticks(run);
    while (mayfly_vm_next_event(run->vm, &event, -1))
        take_event(run, &event);
    if (run->unstarted_exit_code && run->result->status == MAYFLY_ERROR)
        run->result->exit_code = run->unstarted_exit_code;
    fetch_free(&run->fetch);
}

bool job_send(struct mayfly_vm *vm, const struct mayfly_program *program, const struct mayfly_job *job,
              struct mayfly_error *error)
{
    struct run run = {.job = job, .program = program, .vm = vm};
    if (program)
        return send_command(&run, error);
    send_code(&run);
    return mayfly_vm_check_runner(vm, error);
}

void job_gather(struct mayfly_vm *vm, const struct mayfly_program *program, const struct mayfly_job *job,
                struct mayfly_result *result)
{
    gather(&(struct run){.job = job, .program = program, .result = result, .vm = vm});
}

/* `repeatable` is set if a pooled VM was lost before the job could have any effect. */
static bool run_once(struct mayfly_pool *pool, struct run run, bool *repeatable, struct mayfly_error *error)
{
    const struct mayfly_job *job = run.job;
    struct mayfly_result *result = run.result;
    if (!result_start(result))
        return error_out_of_memory(error);
    bool fetches = job->fetch_directory || (job->fetch_files && *job->fetch_files) ||
                   (run.program && run.program->changes_to_fd);
    enum mayfly_lifetime lifetime = fetches ? MAYFLY_UNTIL_LIMIT : MAYFLY_UNTIL_EXIT;
    run.vm = (run.program ? pool_acquire : mayfly_vm_acquire)(pool, &job->limits, lifetime, error);
    if (run.vm && fetches)
        vm_configure(run.vm, PROTOCOL_KILL_ON_EXIT);
    if (!run.vm || (run.program && !send_command(&run, error))) {
        mayfly_vm_release(run.vm);
        mayfly_result_free(result);
        return false;
    }
    if (!run.program)
        send_code(&run);
    if (job->converse)
        conversation_hold(run.vm, job, take_event, &run);
    else
        connect_input(&run);

    gather(&run);
    *repeatable = result->status == MAYFLY_INTERNAL_ERROR && run.vm->session_count > 1 &&
                  !run.vm->session.guest_spoke && !job->input_from_fd && !job->signals_from_fd &&
                  !job->converse;
    mayfly_vm_release(run.vm);
    return true;
}

/* A monitor resets its VM after it has answered, so an earlier job's trouble can surface in this one. */
static bool run_with_retry(struct mayfly_pool *pool, struct run run, struct mayfly_error *error)
{
    bool repeatable = false;
    if (!command_check_job(run.job, error) || !run_once(pool, run, &repeatable, error))
        return false;
    if (!repeatable)
        return true;
    mayfly_result_free(run.result);
    return run_once(pool, run, &repeatable, error);
}

bool mayfly_run(struct mayfly_pool *pool, const struct mayfly_job *job, struct mayfly_result *result,
                struct mayfly_error *error)
{
    *result = (struct mayfly_result){0};
    if (job->input_as_file && job->input_from_fd)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "only a command can have input_fd as a regular file");
    return run_with_retry(pool, (struct run){.job = job, .result = result}, error);
}

bool job_check_command(const struct mayfly_program *program, const struct mayfly_job *job,
                       struct mayfly_error *error)
{
    if (program->name && !*program->name)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the program's name is empty");
    if (job->code.size || job->filename || job->request.count)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a command can have no code, filename or request");
    return true;
}

bool mayfly_exec(struct mayfly_pool *pool, const struct mayfly_program *program, const struct mayfly_job *job,
                 struct mayfly_result *result, struct mayfly_error *error)
{
    *result = (struct mayfly_result){0};
    return job_check_command(program, job, error) &&
           run_with_retry(pool, (struct run){.job = job, .program = program, .result = result}, error);
}

bool mayfly_resume(struct mayfly_pool *pool, const struct mayfly_job *job, struct mayfly_result *result,
                   struct mayfly_error *error)
{
    static const struct mayfly_program waiting;
    *result = (struct mayfly_result){0};
    if (!pool_has_program(pool))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "only a pool from mayfly_pool_starting has a program to resume");
    if (job->code.size || job->filename || job->request.count || job->arguments || job->environment ||
        job->input_as_file)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "a program that has started can be given only files and a stream of input");
    return run_with_retry(
        pool, (struct run){.job = job, .program = &waiting, .resumes = true, .result = result}, error);
}

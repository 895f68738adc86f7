/*
 * The host may keep the moment of that first look as a starting point, and return to it with one input after
 * another. So the program must not be able to tell that the input was not there all along.
 */
#include "host/late_input.h"

#include "arch/cpu.h"
#include "fs/inode.h"
#include "host/agent.h"
#include "host/vsock.h"
#include "lib/random.h"
#include "task/clock.h"
#include "task/scheduler.h"

#include <sys/ioctl.h>

struct file *late_input;

static bool job_code_may_run; /* and not only its runtime, which has yet to open any of the job's files */

int late_input_open(void)
{
    struct file *file = file_create_anonymous(0);
    int result = file ? descriptor_install(file, false) : -ENOMEM;
    if (!result)
        late_input = file_hold(file);
    return result;
}

static bool is_job_file(const struct file *file)
{
    const struct inode *inode = file ? file->inode : NULL;
    return inode && S_ISREG(inode->mode) && inode->volume == VOLUME_ROOT && inode->content.page_count;
}

/* Runtimes check their standard streams as they start. Any call that is not named here counts as a look. */
static bool could_see_input(const struct frame *call)
{
    switch (call->rax) {
    case SYS_close:
    case SYS_dup:
    case SYS_dup2:
    case SYS_dup3:
    case SYS_poll: /* a regular file is always ready */
    case SYS_ppoll:
        return false;
    case SYS_fcntl:
        return (unsigned)call->rsi > F_SETFL && (unsigned)call->rsi != F_DUPFD_CLOEXEC;
    case SYS_lseek:
        return (unsigned)call->rdx > SEEK_CUR;
    case SYS_ioctl:
        return (unsigned)call->rsi != TCGETS && (unsigned)call->rsi != TIOCGWINSZ; /* isatty */
    case SYS_fstat: /* Node.js asks what kind of file it is, before it has read its script */
    case SYS_newfstatat:
    case SYS_statx:
        return job_code_may_run || is_job_file(current->process->program);
    default:
        return true;
    }
}

static void await_input(void)
{
    for (;;) {
        machine->interrupt_pending = false;
        vsock_poll();
        while (late_input && agent_serve_next_frame())
            continue;
        if (!late_input)
            return;
        machine->awaits_host = true;
        machine_call(MACHINE_CALL_IDLE, MACHINE_FOREVER);
    }
}

void late_input_note_use(const struct file *file)
{
    job_code_may_run |= is_job_file(file);
    if (file != late_input || !could_see_input(context_frame(&current->context)))
        return;
    scheduler_account_closely();
    clock_park();
    machine_call(MACHINE_CALL_PARK, 0);
    random_rekey((const uint8_t *)machine->entropy);
    await_input();
    clock_resume();
    scheduler_restored();
    scheduler_timers_changed();
}

static void replace_stdin(uint32_t id)
{
    struct process *process = agent_find_process(id);
    job_code_may_run = true; /* a runner gets its code in a message */
    if (process && (late_input = file_create_anonymous(0)))
        files_replace(process->files, STDIN_FILENO, late_input);
    else
        agent_input_lost(PROTOCOL_CHANNEL(id, PROTOCOL_STDIN));
}

void late_input_serve(const struct protocol_frame *frame, const void *payload)
{
    if (frame->flags & PROTOCOL_INPUT_OPEN)
        replace_stdin(frame->id);
    if (!late_input)
        return;
    struct inode *inode = late_input->inode;
    bool fits =
        !frame->size || content_write(&inode->content, payload, frame->size, inode->size) == frame->size;
    inode->size += frame->size;
    if (!fits)
        agent_input_lost(PROTOCOL_CHANNEL(frame->id, PROTOCOL_STDIN));
    if (!fits || !(frame->flags & PROTOCOL_MORE)) {
        file_release(late_input);
        late_input = NULL;
    }
}

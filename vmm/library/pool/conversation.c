/* A guest that waits is free of charge until the library answers it, so a turn ends by giving no answer. */
#include "conversation.h"
#include "vmm/library/vm/vm.h"

struct mayfly_conversation {
    struct mayfly_vm *vm;
    void (*take_other_event)(void *context, const struct mayfly_event *event);
    void *context;
    bool has_ended;
};

void conversation_hold(struct mayfly_vm *vm, const struct mayfly_job *job,
                       void (*take_other_event)(void *context, const struct mayfly_event *event),
                       void *context)
{
    struct mayfly_conversation conversation = {vm, take_other_event, context, false};
    if (job->converse(job->context, &conversation) || conversation.has_ended)
        mayfly_vm_close_input(vm, vm->session.main_process);
    else
        vm_end(vm, MAYFLY_ERROR, "the caller ended the job");
}

void mayfly_conversation_say(struct mayfly_conversation *conversation, struct mayfly_bytes input)
{
    mayfly_vm_write_input(conversation->vm, conversation->vm->session.main_process, input);
}

void mayfly_conversation_extend(struct mayfly_conversation *conversation, uint32_t time_ms)
{
    struct mayfly_vm *vm = conversation->vm;
    if (conversation->has_ended || vm->session.ending || vm->session.stopped)
        return;
    link_send(vm, LINK_EXTEND, &(uint64_t){time_ms * 1000000ull}, sizeof(uint64_t));
    if (vm->session.watchdog.patience_ms)
        vm->session.watchdog.patience_ms += time_ms;
}

enum mayfly_turn mayfly_conversation_hear(struct mayfly_conversation *conversation, bool until_it_waits,
                                          struct mayfly_bytes *output)
{
    struct mayfly_vm *vm = conversation->vm;
    while (!conversation->has_ended) {
        struct mayfly_event event;
        vm->session.returns_on_wait = until_it_waits;
        bool came = mayfly_vm_next_event(vm, &event, -1);
        vm->session.returns_on_wait = false;
        if (!came)
            return vm->session.reported ? MAYFLY_TURN_ENDED : MAYFLY_TURN_WAITS;
        bool is_main = event.process == vm->session.main_process;
        if (is_main && event.type == MAYFLY_EVENT_OUTPUT && event.stream == MAYFLY_STDOUT) {
            *output = event.bytes;
            return MAYFLY_TURN_SPOKE;
        }
        conversation->take_other_event(conversation->context, &event);
        conversation->has_ended =
            event.type == MAYFLY_EVENT_STOPPED || (is_main && event.type == MAYFLY_EVENT_EXITED);
    }
    return MAYFLY_TURN_ENDED;
}

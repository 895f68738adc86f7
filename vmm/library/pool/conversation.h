/* A job whose caller writes its stdin and reads its stdout in turns. */
#ifndef LIBRARY_POOL_CONVERSATION_H
#define LIBRARY_POOL_CONVERSATION_H

#include <mayfly.h>

/* Calls the job's `converse`, and then closes the program's stdin or ends the job, as that asks. */
void conversation_hold(struct mayfly_vm *vm, const struct mayfly_job *job,
                       void (*take_other_event)(void *context, const struct mayfly_event *event),
                       void *context);

#endif

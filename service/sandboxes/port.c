/* A client often starts a server and asks for its page at once, so a port that refuses is tried for a moment.
 */
#include "service/sandboxes/port.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_S 1.0
#define RETRY_S 0.05
#define ANSWER_S 30 /* for the guest's kernel to say whether anything listens */

static unsigned use_count;

unsigned ports_in_use(void)
{
    return use_count;
}

static void on_event(struct call *call, const struct mayfly_event *event)
{
    struct port *port = (struct port *)call;
    if (event->type != MAYFLY_EVENT_CONNECTED || event->request != port->request || port->is_answered)
        return;
    port->is_answered = true;
    port->error_number = event->error_number;
    fiber_wake(call->fiber);
}

static bool await_answer(struct port *port, struct mayfly_error *error)
{
    for (double deadline_s = clock_now_s() + ANSWER_S; !port->is_answered;) {
        if (clock_now_s() >= deadline_s)
            return mayfly_fail(error, SERVE_ERROR_NO_REPLY, "the sandbox did not answer for %d s", ANSWER_S);
        if (!call_sleep(&port->call, deadline_s, error))
            return false;
    }
    if (port->error_number == ECONNREFUSED)
        return mayfly_fail(error, SERVE_ERROR_NO_REPLY, "The sandbox is running but port is not open");
    return !port->error_number ||
           mayfly_fail(error, SERVE_ERROR_TOO_MANY, "the sandbox has no room for another connection: %s",
                       strerror(port->error_number));
}

static int try_once(struct port *port, uint16_t number, struct mayfly_error *error)
{
    struct sandbox *sandbox = port->call.sandbox;
    struct mayfly_vm *vm = call_vm(&port->call, error);
    if (!vm)
        return -1;
    port->is_answered = false;
    int fd = mayfly_vm_connect(vm, number, !sandbox->ports.hides_loopback, &port->request, error);
    calls_follow_descriptor(sandbox);
    if (fd < 0 && error->kind == MAYFLY_ERROR_EXHAUSTED)
        error->kind = SERVE_ERROR_TOO_MANY;
    else if (fd < 0 && error->kind == MAYFLY_ERROR_INVALID)
        error->kind = SERVE_ERROR_UNSUPPORTED;
    if (fd < 0 || await_answer(port, error))
        return fd;
    close(fd);
    return -1;
}

int port_open(struct port *port, struct sandbox *sandbox, uint16_t number, struct mayfly_error *error)
{
    port->call.on_event = on_event;
    if (!call_begin(&port->call, sandbox, error))
        return -1;
    use_count++;
    for (double deadline_s = clock_now_s() + PATIENCE_S;;) {
        int fd = try_once(port, number, error);
        if (fd >= 0 || clock_now_s() >= deadline_s ||
            (error->kind != SERVE_ERROR_NO_REPLY && error->kind != SERVE_ERROR_TOO_MANY))
            return fd;
        for (double next_s = clock_now_s() + RETRY_S; clock_now_s() < next_s;)
            if (!call_sleep(&port->call, next_s, error))
                return -1;
    }
}

void port_end(struct port *port)
{
    use_count -= port->call.sandbox != NULL;
    call_end(&port->call);
}

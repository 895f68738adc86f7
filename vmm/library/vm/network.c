/*
 * Joins a VM to its network broker. An event loop watches one descriptor for each VM, so with a network that
 * is the broker's epoll, to which the link is added.
 */
#include "common/error.h"
#include "vm.h"
#include "vmm/library/network/broker.h"

#include <errno.h>
#include <sys/epoll.h>

#define QUEUED_BYTES_MAX (256 * 1024UL) /* beyond this the broker keeps its frames, and stops reading */
#define STRAY_CONNECTIONS_MAX 1024

static bool watch_link(struct mayfly_vm *vm, int operation, bool writing)
{
    struct epoll_event event = {.events = writing ? EPOLLIN | EPOLLOUT : EPOLLIN};
    vm->session.watching_output = writing;
    return epoll_ctl(broker_fd(vm->broker), operation, vm->monitor.socket, &event) == 0;
}

static bool start_broker(struct mayfly_vm *vm, const struct mayfly_network *network,
                         struct mayfly_error *error)
{
    vm->broker = broker_create(network, error);
    if (vm->broker && !watch_link(vm, EPOLL_CTL_ADD, false)) {
        error_from_errno(error, "cannot start the network broker");
        network_end(vm);
    }
    return vm->broker;
}

/* A VM without a network may still have a broker, for inbound connections. */
static bool has_network(const struct mayfly_vm *vm)
{
    return vm->broker && vm->session.configure_flags & PROTOCOL_NETWORK;
}

bool network_begin(struct mayfly_vm *vm, const struct mayfly_network *network, struct mayfly_error *error)
{
    network_end(vm);
    return !network || start_broker(vm, network, error);
}

void network_end(struct mayfly_vm *vm)
{
    broker_destroy(vm->broker);
    vm->broker = NULL;
}

/* A sandbox that was saved with a network may ask for connections before it learns that it now has none. */
static void refuse_connection(struct mayfly_vm *vm, uint32_t id)
{
    if (vm->start.mode != LINK_DELTA || vm->session.stray_connections++ >= STRAY_CONNECTIONS_MAX) {
        frames_refuse(vm, "a connection, though it has no network");
        return;
    }
    int32_t error = ENETUNREACH;
    vm_submit(vm, (struct protocol_frame){.type = PROTOCOL_CONNECTED, .id = id},
              (struct mayfly_bytes){&error, sizeof error}, (struct mayfly_bytes){0});
}

void network_take_frame(struct mayfly_vm *vm, struct protocol_frame frame, struct mayfly_bytes payload)
{
    const char *problem;
    if (frame.type == PROTOCOL_CONNECT && !has_network(vm))
        refuse_connection(vm, frame.id);
    else if (vm->broker && (problem = broker_take_frame(vm->broker, frame, payload)))
        frames_refuse(vm, problem);
}

int mayfly_vm_connect(struct mayfly_vm *vm, uint16_t port, bool with_loopback, uint32_t *request,
                      struct mayfly_error *error)
{
    if (vm->image->protocol_version < 3) {
        mayfly_fail(
            error, MAYFLY_ERROR_INVALID,
            "this sandbox was saved by an earlier release of Mayfly, whose kernel takes no connections");
        return -1;
    }
    if (!vm->broker && !start_broker(vm, NULL, error))
        return -1;
    /* This count is saved with the VM, so a restored guest never meets the number of a connection that it
     * had. */
    *request = ++vm->session.last_request | PROTOCOL_CONNECTION | PROTOCOL_INBOUND;
    return broker_offer(vm->broker, *request, port, with_loopback ? 0 : PROTOCOL_OFFER_NO_LOOPBACK, error);
}

bool network_take_answer(struct mayfly_vm *vm, uint32_t id, struct mayfly_bytes payload,
                         struct mayfly_event *event)
{
    int32_t error_number;
    if (!bytes_take(&payload, &error_number, sizeof error_number) || payload.size || error_number < 0)
        return frames_refuse(vm, "a malformed answer to a connection");
    if (error_number)
        network_take_frame(vm, (struct protocol_frame){.type = PROTOCOL_CLOSE, .id = id}, payload);
    *event =
        (struct mayfly_event){.type = MAYFLY_EVENT_CONNECTED, .request = id, .error_number = error_number};
    return vm->broker;
}

/* While a save is in progress, nothing may follow its PARK frame. */
static bool pass_output(struct mayfly_vm *vm)
{
    struct mayfly_bytes frames = broker_output(vm->broker);
    if (!frames.size || vm->save || vm->frames_out.size > QUEUED_BYTES_MAX)
        return false;
    bool dropped = vm->session.ending || vm->session.stopped;
    if (broker_out_of_memory(vm->broker) ||
        (!dropped && !buffer_append(&vm->frames_out, frames.data, frames.size))) {
        vm_out_of_memory(vm);
        return false;
    }
    broker_output_taken(vm->broker);
    return true;
}

void network_serve(struct mayfly_vm *vm)
{
    if (!vm->broker)
        return;
    broker_serve(vm->broker);
    while (pass_output(vm))
        link_flush(vm);
    if (!vm->session.stopped && link_has_output(vm) != vm->session.watching_output)
        watch_link(vm, EPOLL_CTL_MOD, link_has_output(vm));
}

void mayfly_vm_set_network(struct mayfly_vm *vm, const struct mayfly_network *network)
{
    if (has_network(vm))
        broker_set_network(vm->broker, network);
}

int mayfly_vm_fd(const struct mayfly_vm *vm)
{
    return vm->broker ? broker_fd(vm->broker) : vm->monitor.socket;
}

bool mayfly_vm_wants_write(const struct mayfly_vm *vm)
{
    return !vm->broker && link_has_output(vm);
}

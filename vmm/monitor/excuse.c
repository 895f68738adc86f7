/* The library is asked once for each position of the two streams, so a guest that only sleeps asks once. */
#include "excuse.h"

#include "peer.h"
#include "vm.h"

void excuse_start(struct excuse *excuse)
{
    *excuse = (struct excuse){.first_input = vm.vsock.sent};
}

bool excuse_holds(struct excuse *excuse)
{
    if (!vm_shared_page()->awaits_host)
        return false;
    if (!vsock_bytes_are_empty(&peer_output))
        return true;
    if (!vsock_bytes_are_empty(&peer_input)) /* it is the guest that is behind */
        return false;

    /* Input answers a question. New output may give the library something to say after all. */
    if (excuse->state == EXCUSE_UNASKED || excuse->asked_input != vm.vsock.sent ||
        (excuse->state == EXCUSE_REFUSED && excuse->asked_output != vm.vsock.received)) {
        excuse->state = EXCUSE_ASKED;
        excuse->asked_input = vm.vsock.sent;
        excuse->asked_output = vm.vsock.received;
        uint32_t taken = vm.vsock.sent - excuse->first_input;
        peer_send(LINK_WAITING, &taken, sizeof(taken), NULL, 0);
    }
    return excuse->state == EXCUSE_ASKED;
}

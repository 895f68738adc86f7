/* The library is asked once for each position of the two streams, so a guest that only sleeps asks once. */
#include "excuse.h"

#include "peer.h"
#include "vm.h"

#define SHORT_OUTPUT_BYTES 4096

void excuse_start(struct excuse *excuse)
{
    *excuse = (struct excuse){.first_input = vm.vsock.sent};
}

/* While input is waiting, it is the guest that is behind. */
static bool awaits_library(void)
{
    return vm_shared_page()->awaits_host && vsock_bytes_are_empty(&peer_input);
}

/* Input answers a question. New output may give the library something to say after all. */
static void ask_if_due(struct excuse *excuse)
{
    if (excuse->state != EXCUSE_UNASKED && excuse->asked_input == vm.vsock.sent &&
        (excuse->state == EXCUSE_ASKED || excuse->asked_output == vm.vsock.received))
        return;
    excuse->state = EXCUSE_ASKED;
    excuse->asked_input = vm.vsock.sent;
    excuse->asked_output = vm.vsock.received;
    uint32_t taken = vm.vsock.sent - excuse->first_input;
    peer_send(LINK_WAITING, &taken, sizeof(taken), NULL, 0);
}

void excuse_ask_with_output(struct excuse *excuse)
{
    if (!vsock_bytes_are_empty(&peer_output) && peer_output.end <= SHORT_OUTPUT_BYTES && awaits_library())
        ask_if_due(excuse);
}

bool excuse_holds(struct excuse *excuse)
{
    if (!vsock_bytes_are_empty(&peer_output))
        return vm_shared_page()->awaits_host;
    if (!awaits_library())
        return false;
    ask_if_due(excuse);
    return excuse->state == EXCUSE_ASKED;
}

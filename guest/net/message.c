/* Queued messages, and moving bytes between them and the parts of a user's buffer. */
#include "net/socket.h"

void *transfer_span(struct transfer *transfer, size_t *size)
{
    while (transfer->offset == transfer->vector->iov_len) {
        transfer->vector++;
        transfer->offset = 0;
    }
    *size = transfer->vector->iov_len - transfer->offset;
    return (char *)transfer->vector->iov_base + transfer->offset;
}

void transfer_advance(struct transfer *transfer, size_t size)
{
    transfer->offset += size;
    transfer->left -= size;
}

struct message *message_from_transfer(struct transfer *transfer, int *error)
{
    struct message *message = heap_allocate(sizeof *message + transfer->left);
    *error = message ? 0 : -ENOBUFS;
    while (message && transfer->left) {
        size_t size;
        const void *from = transfer_span(transfer, &size);
        *error = user_copy(message->data + message->size, from, size);
        if (*error) {
            heap_free(message);
            return NULL;
        }
        message->size += size;
        transfer_advance(transfer, size);
    }
    return message;
}

int message_to_transfer(const struct message *message, struct transfer *transfer)
{
    for (size_t done = 0, size; done < message->size && transfer->left; done += size) {
        void *to = transfer_span(transfer, &size);
        size = MIN(size, message->size - done);
        if (user_copy(to, message->data + done, size))
            return -EFAULT;
        transfer_advance(transfer, size);
    }
    return 0;
}

void message_take_ancillary(struct message *message, struct transfer *transfer)
{
    message->ancillary = transfer->ancillary;
    transfer->ancillary.rights = NULL;
}

static struct rights *rights_copy(const struct rights *rights)
{
    struct rights *copy = rights ? heap_allocate(sizeof *copy) : NULL;
    for (; copy && copy->count < rights->count; copy->count++)
        copy->files[copy->count] = file_hold(rights->files[copy->count]);
    return copy;
}

void message_give_ancillary(struct message *message, struct transfer *transfer)
{
    transfer->has_ancillary = true;
    transfer->ancillary = message->ancillary;
    if (transfer->flags & MSG_PEEK)
        transfer->ancillary.rights = rights_copy(message->ancillary.rights);
    else
        message->ancillary.rights = NULL;
}

void message_destroy(struct message *message)
{
    list_remove(&message->link);
    rights_destroy(message->ancillary.rights);
    heap_free(message);
}

/*
 * A file may be a socket whose unread messages hold more files, to any depth. To spare the stack, a nested
 * call only queues its files for the outermost call to release.
 */
void rights_destroy(struct rights *rights)
{
    static struct rights *queued;
    static bool destroying;

    if (!rights)
        return;
    rights->next_to_destroy = queued;
    queued = rights;
    if (destroying)
        return;
    destroying = true;
    while ((rights = queued)) {
        queued = rights->next_to_destroy;
        for (unsigned i = 0; i < rights->count; i++)
            file_release(rights->files[i]);
        heap_free(rights);
    }
    destroying = false;
}

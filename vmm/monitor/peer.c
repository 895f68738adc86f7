/*
 * The socket to libmayfly. The buffers are large, but their pages are untouched until a job needs them, and
 * are given back after it. A short job costs one read and one write.
 */
#include "peer.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "clock.h"

/*
 * Reading pauses once INPUT_AMPLE bytes are waiting for the guest. But an END may be queued behind more DATA,
 * so each peer_poll allows one more read, until INPUT_MAX bytes are waiting.
 */
#define READ_SIZE (128 * 1024)
#define INPUT_AMPLE (512 * 1024)
#define INPUT_MAX (16 * 1024 * 1024)
#define KEPT_SIZE (16 * 1024) /* how much of each buffer keeps its pages between jobs */

static _Alignas(MACHINE_PAGE_SIZE) struct {
    uint8_t raw[READ_SIZE], input[INPUT_MAX], output[VSOCK_WINDOW];
} buffers;

struct vsock_bytes peer_input = {.data = buffers.input}, peer_output = {.data = buffers.output};

static struct vsock_bytes raw = {.data = buffers.raw}; /* read, but not yet parsed */
static size_t data_to_parse;                           /* the rest of the DATA message being parsed */
static volatile sig_atomic_t maybe_readable;
static bool may_read_ahead;
static bool buffers_grew;

/* The DATA message being sent. */
static struct link_header data_header;
static size_t header_to_send, data_to_send;

static size_t waiting(const struct vsock_bytes *bytes)
{
    return bytes->end - bytes->start;
}

static void compact(struct vsock_bytes *bytes)
{
    memmove(bytes->data, bytes->data + bytes->start, waiting(bytes));
    bytes->end -= bytes->start;
    bytes->start = 0;
}

void peer_init(void)
{
    madvise(&buffers, sizeof(buffers), MADV_NOHUGEPAGE); /* otherwise one byte could cost 2 MiB */
}

void peer_notice(void)
{
    maybe_readable = true;
}

/* A read that does not fill the buffer has emptied the socket, and whatever comes later raises SIGIO. */
static void receive(int flags)
{
    compact(&raw);
    maybe_readable = false;
    size_t room = READ_SIZE - raw.end;
    ssize_t size = recv(LINK_FD_SOCKET, raw.data + raw.end, room, flags);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0)
        _exit(0);
    raw.end += size;
    buffers_grew |= raw.end > KEPT_SIZE;
    if ((size_t)size == room)
        maybe_readable = true;
}

static size_t payload_size(uint32_t type)
{
    switch (type) {
    case LINK_START:
        return sizeof(struct link_start);
    case LINK_BEGIN:
        return sizeof(struct link_begin);
    case LINK_ALARM:
        return sizeof(struct link_alarm);
    case LINK_POINT:
        return sizeof(struct link_point);
    case LINK_HOLD:
        return sizeof(uint32_t);
    case LINK_EXTEND:
        return sizeof(uint64_t);
    case LINK_PAGES:
        return sizeof(struct link_pages);
    case LINK_LIST_PAGES:
    case LINK_CAUGHT_UP:
    case LINK_END:
    case LINK_SAVE:
        return 0;
    default:
        peer_fault("the library sent a message of unknown type %u", type);
    }
}

static void parse_data(bool keep)
{
    size_t size = data_to_parse < waiting(&raw) ? data_to_parse : waiting(&raw);
    if (keep && size) {
        if (peer_input.start >= waiting(&peer_input) || peer_input.end + size > INPUT_MAX)
            compact(&peer_input);
        memcpy(peer_input.data + peer_input.end, raw.data + raw.start, size);
        peer_input.end += size;
        buffers_grew |= peer_input.end > KEPT_SIZE;
    }
    raw.start += size;
    data_to_parse -= size;
}

static bool parse(struct peer_message *message, bool in_job)
{
    struct link_header header;
    for (;;) {
        parse_data(in_job);
        if (waiting(&raw) < sizeof(header))
            return false;
        memcpy(&header, raw.data + raw.start, sizeof(header));
        if (header.type != LINK_DATA)
            break;
        raw.start += sizeof(header);
        data_to_parse = header.size;
    }
    if (header.size != payload_size(header.type))
        peer_fault("the library sent a message of type %u with the wrong size", header.type);
    if (waiting(&raw) < sizeof(header) + header.size)
        return false;
    message->type = header.type;
    memcpy(&message->begin, raw.data + raw.start + sizeof(header), header.size);
    raw.start += sizeof(header) + header.size;
    return true;
}

void peer_await(enum link_type type, struct peer_message *message)
{
    for (;;) {
        if (!parse(message, false))
            receive(0);
        else if (message->type == type)
            return;
    }
}

static bool input_has_room(void)
{
    return waiting(&peer_input) <= INPUT_MAX - READ_SIZE;
}

bool peer_next(struct peer_message *message)
{
    while (!parse(message, true)) {
        if (!maybe_readable || !input_has_room() || (waiting(&peer_input) >= INPUT_AMPLE && !may_read_ahead))
            return false;
        may_read_ahead = false;
        receive(MSG_DONTWAIT);
    }
    return true;
}

void peer_poll(uint64_t timeout_ns)
{
    struct timespec timeout = clock_timespec(timeout_ns);
    struct pollfd socket = {
        .fd = LINK_FD_SOCKET,
        .events = (input_has_room() ? POLLIN : 0) | (waiting(&peer_output) ? POLLOUT : 0),
    };
    if (ppoll(&socket, 1, timeout_ns == CLOCK_NEVER ? NULL : &timeout, NULL) <= 0)
        return;
    if (socket.revents & (POLLHUP | POLLERR))
        _exit(0);
    if (socket.revents & POLLIN)
        maybe_readable = may_read_ahead = true;
}

/*
 * Sends the parts, and shortens each by the bytes that were sent. Returns false if the socket filled up and
 * `flags` forbid waiting.
 */
static bool send_parts(struct iovec *parts, size_t count, int flags)
{
    for (;;) {
        for (; count && !parts->iov_len; count--)
            parts++;
        if (!count)
            return true;
        ssize_t sent = sendmsg(LINK_FD_SOCKET, &(struct msghdr){.msg_iov = parts, .msg_iovlen = count},
                               flags | MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN && flags & MSG_DONTWAIT)
            return false;
        if (sent < 0 && errno != EINTR)
            _exit(0);
        for (size_t i = 0; i < count && sent > 0; i++) {
            size_t size = (size_t)sent < parts[i].iov_len ? (size_t)sent : parts[i].iov_len;
            parts[i].iov_base = (uint8_t *)parts[i].iov_base + size;
            parts[i].iov_len -= size;
            sent -= size;
        }
    }
}

/*
 * Sends the rest of the DATA message in progress, or a new one, and then the caller's parts. The first two
 * entries of `parts` are left free for that message.
 */
static bool send_data_before(struct iovec *parts, size_t count, int flags)
{
    if (!data_to_send && waiting(&peer_output)) {
        data_to_send = waiting(&peer_output);
        header_to_send = sizeof(data_header);
        data_header = (struct link_header){LINK_DATA, data_to_send};
        buffers_grew |= peer_output.end > KEPT_SIZE;
    }
    parts[0] = (struct iovec){(uint8_t *)(&data_header + 1) - header_to_send, header_to_send};
    parts[1] = (struct iovec){peer_output.data + peer_output.start, data_to_send};
    bool done = send_parts(parts, count, flags);
    peer_output.start += data_to_send - parts[1].iov_len;
    header_to_send = parts[0].iov_len;
    data_to_send = parts[1].iov_len;
    return done;
}

bool peer_flush(void)
{
    struct iovec parts[2];
    while (waiting(&peer_output)) {
        if (!send_data_before(parts, 2, MSG_DONTWAIT))
            return false;
    }
    peer_output.start = peer_output.end = 0;
    return true;
}

void peer_send(enum link_type type, const void *head, size_t head_size, const void *tail, size_t tail_size)
{
    struct link_header header = {type, head_size + tail_size};
    struct iovec parts[] = {
        [2] = {&header, sizeof(header)},
        [3] = {(void *)head, head_size},
        [4] = {(void *)tail, tail_size},
    };
    if (data_to_send)
        send_data_before(parts, 2, 0);
    send_data_before(parts, 5, 0);
}

void peer_end_job(void)
{
    peer_input.start = peer_input.end = peer_output.start = peer_output.end = 0;
    if (!buffers_grew)
        return;
    buffers_grew = false;
    madvise(buffers.input + KEPT_SIZE, sizeof(buffers.input) - KEPT_SIZE, MADV_DONTNEED);
    madvise(buffers.output + KEPT_SIZE, sizeof(buffers.output) - KEPT_SIZE, MADV_DONTNEED);
    compact(&raw);
    if (raw.end <= KEPT_SIZE)
        madvise(buffers.raw + KEPT_SIZE, sizeof(buffers.raw) - KEPT_SIZE, MADV_DONTNEED);
}

void peer_fault(const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    peer_send(LINK_FAULT, text, strlen(text), NULL, 0);
    _exit(1);
}

long peer_must(long result, const char *action)
{
    if (result == -1)
        peer_fault("cannot %s: %s", action, strerrordesc_np(errno));
    return result;
}

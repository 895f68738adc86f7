/* Bodies that are read or written while they move, so that the slower side sets the pace. */
#include "common/error.h"
#include "common/files.h"
#include "frontends/http/budget.h"
#include "frontends/http/connection.h"
#include "frontends/http/wire.h"
#include "frontends/nodes/call.h"
#include "service/runtime/fiber.h"
#include "service/runtime/work.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    PIECE_BYTES = 1 << 20,
    SMALL_BYTES = 64 * 1024, /* such a body needs no room in the budget */
};

struct piece {
    int fd;
    char *data;
    size_t size;
    uint64_t offset;
    int problem; /* a value of errno */
};

static void read_piece(void *argument)
{
    struct piece *piece = argument;
    if (!files_read_at(piece->fd, piece->data, piece->size, piece->offset))
        piece->problem = errno ?: EIO;
}

static void write_piece(void *argument)
{
    struct piece *piece = argument;
    if (!files_write_all(piece->fd, (struct mayfly_bytes){piece->data, piece->size}))
        piece->problem = errno ?: EIO;
}

static bool take_piece(int fd, uint64_t *offset, uint64_t size, struct buffer *piece,
                       struct mayfly_error *error)
{
    size_t wanted = size - *offset < PIECE_BYTES ? size - *offset : PIECE_BYTES;
    struct piece work = {fd, buffer_reserve(piece, wanted), wanted, *offset, 0};
    work_run(read_piece, &work);
    if ((errno = work.problem))
        return error_from_errno(error, "cannot read a file that another node needs");
    buffer_commit(piece, wanted);
    *offset += wanted;
    return true;
}

bool peer_write_piece(int fd, struct buffer *piece, struct mayfly_error *error)
{
    struct piece work = {.fd = fd, .data = piece->data, .size = piece->size};
    work_run(write_piece, &work);
    buffer_truncate(piece, 0);
    return !(errno = work.problem) || error_from_errno(error, "cannot write a file from another node");
}

/* Sleeps until there is more of the body, or its end, and moves what there is to the end of `taken`. */
static bool take_more(struct request *request, struct buffer *taken)
{
    struct incoming *incoming = &request->incoming;
    for (double deadline_s = clock_now_s() + WIRE_STALL_S;;) {
        if (incoming->is_malformed)
            return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the request's body is not valid HTTP");
        if (fiber_cancelled() || !request->connection)
            return error_cancelled(&request->error);
        if (incoming->body.size || incoming->is_whole)
            break;
        if (!fiber_sleep(deadline_s))
            return mayfly_fail(&request->error, SERVE_ERROR_TOO_SLOW, "no more of the body came for %d s",
                               WIRE_STALL_S);
    }
    buffer_append(taken, incoming->body.data, incoming->body.size);
    buffer_truncate(&incoming->body, 0);
    connection_want_body(request->connection);
    return true;
}

static bool check_size(struct request *request, uint64_t size)
{
    if (size > REQUEST_BODY_BYTES_MAX)
        return mayfly_fail(&request->error, SERVE_ERROR_TOO_LARGE, "a body may be at most %d MiB",
                           REQUEST_BODY_BYTES_MAX >> 20);
    return size <= SMALL_BYTES || budget_check(BUDGET_BODIES, request->payer, &request->error);
}

bool request_gather_body(struct request *request)
{
    struct incoming *incoming = &request->incoming;
    if (incoming->is_whole)
        return true;
    if (!request->connection)
        return error_cancelled(&request->error);
    if (!check_size(request, incoming->announced_bytes) || !connection_meet_expectation(request->connection))
        return false;
    SCOPED(buffer_free) struct buffer body = {0};
    do {
        size_t had_bytes = body.size;
        if (!take_more(request, &body))
            return false;
        request_hold(request, body.size - had_bytes);
        if (!check_size(request, body.size))
            return false;
    } while (!incoming->is_whole);
    struct buffer empty = incoming->body;
    incoming->body = body;
    body = empty;
    return true;
}

bool peer_reply_file(struct request *request, int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return error_from_errno(&request->error, "cannot read a file that another node needs");
    request_stream(request, "application/octet-stream");
    for (uint64_t offset = 0; offset < (uint64_t)file.st_size;) {
        SCOPED(buffer_free) struct buffer piece = {0};
        bool is_read = take_piece(fd, &offset, file.st_size, &piece, &request->error);
        while (is_read && !fiber_cancelled() && wire_unsent_bytes(connection_wire(request->connection)))
            fiber_sleep(FIBER_NEVER);
        if (!is_read || fiber_cancelled()) {
            request_break(request);
            return false;
        }
        request_send(request, &piece);
    }
    return true;
}

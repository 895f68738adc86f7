/* Moving bytes between descriptors, and the calls that only old or unusual C libraries make. */
#include "scenario.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

static char bytes[1 << 16];

static int bytes_in(int descriptor)
{
    int count = -1;
    ioctl(descriptor, FIONREAD, &count);
    return count;
}

SCENARIO(what_splice_cannot_write_stays_in_the_pipe)
{
    int ends[2], pair[2] = {-1, -1};
    SEE(pipe(ends) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
    SEE(setsockopt(pair[0], SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int)));
    SEE(fcntl(ends[1], F_SETPIPE_SZ, 8 * sizeof bytes));
    while (bytes_in(ends[0]) < 8 * (int)sizeof bytes)
        SEE(write(ends[1], bytes, sizeof bytes));
    long moved = 0, count;
    while ((count = splice(ends[0], NULL, pair[0], NULL, sizeof bytes, 0)) > 0)
        moved += count;
    SEE(count), SEE(moved == bytes_in(pair[1])), SEE(moved + bytes_in(ends[0]));

    signal(SIGPIPE, SIG_IGN), close(pair[1]);
    SEE(splice(ends[0], NULL, pair[0], NULL, sizeof bytes, 0)), SEE(moved + bytes_in(ends[0]));
    SEE(splice(ends[0], NULL, ends[1], NULL, 1, 0));
}

SCENARIO(splice_takes_only_what_the_pipe_has_room_for)
{
    int from[2], to[2] = {-1, -1};
    SEE(pipe(from) || pipe(to));
    SEE(write(from[1], bytes, sizeof bytes)), SEE(write(to[1], bytes, 16384));
    SEE(splice(from[0], NULL, to[1], NULL, sizeof bytes, 0)), SEE(bytes_in(from[0]));
}

SCENARIO(the_old_getdents)
{
    SEE(mkdir("list", 0700) || mkfifo("list/fives", 0600) || mkdir("list/sixsix", 0700));
    long size = syscall(SYS_getdents, open("list", O_RDONLY), bytes, sizeof bytes);
    const char *names[] = {".", "..", "fives", "sixsix"};
    for (int index = 0; index < 4; index++) {
        for (char *record = bytes; record < bytes + size; record += *(uint16_t *)(record + 16)) {
            int length = *(uint16_t *)(record + 16);
            if (strcmp(record + 18, names[index]) == 0)
                printf("%s takes %d bytes, and has the type %d\n", names[index], length, record[length - 1]);
        }
    }
}

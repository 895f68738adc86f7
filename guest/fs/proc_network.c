/* /proc/net: the tables of sockets, by which programs find what listens on a port. Traffic is not counted. */
#include "fs/kinds.h"
#include "fs/proc.h"
#include "net/socket.h"

#include <netinet/tcp.h>

#define UNIX_LISTENING 0x10000
#define UNIX_UNCONNECTED 1
#define UNIX_CONNECTED 3

static void print_hex(struct text *text, uint32_t value, int digits)
{
    while (digits--)
        text_print(text, "%c", "0123456789ABCDEF"[value >> 4 * digits & 0xf]);
}

/* Each 32-bit word of the address is printed as the number that the CPU reads there. */
static void print_address(struct text *text, int domain, const struct address *address)
{
    uint32_t words[4];

    memcpy(words, address->ip.bytes, sizeof(words));
    for (size_t i = domain == AF_INET ? 3 : 0; i < ARRAY_SIZE(words); i++)
        print_hex(text, words[i], 8);
    text_print(text, ":");
    print_hex(text, address->port, 4);
    text_print(text, " ");
}

static unsigned state_of(const struct socket *socket)
{
    if (socket->state == SOCKET_LISTENING)
        return TCP_LISTEN;
    if (socket->state == SOCKET_CONNECTING)
        return TCP_SYN_SENT;
    if (socket->state == SOCKET_UNCONNECTED)
        return TCP_CLOSE;
    if (socket->type != SOCK_STREAM)
        return TCP_ESTABLISHED;
    if (connection_is_over(socket))
        return TCP_CLOSE;
    return socket->peer_finished ? TCP_CLOSE_WAIT : socket->write_shut ? TCP_FIN_WAIT2 : TCP_ESTABLISHED;
}

static void print_table(struct text *text, int domain, int type)
{
    static const struct address nobody;
    unsigned row = 0;

    text_print(text, "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  "
                     "timeout inode\n");
    list_for_each (socket, &socket_list, struct socket, link) {
        bool has_remote = socket->state == SOCKET_CONNECTING || socket->state == SOCKET_CONNECTED;

        if (socket->domain != domain || socket->type != type || !socket->bound ||
            (type == SOCK_STREAM && state_of(socket) == TCP_CLOSE))
            continue;
        text_print(text, "%4u: ", row++);
        print_address(text, domain, &socket->local);
        print_address(text, domain, has_remote ? &socket->remote : &nobody);
        print_hex(text, state_of(socket), 2);
        text_print(text, " 00000000:");
        print_hex(text, socket->bytes.size + socket->accepted_count, 8);
        text_print(text, " 00:00000000 00000000 %5u        0 %lu 1 0000000000000000\n",
                   socket->credentials.uid, file_number(socket->file));
    }
}

static void print_tcp(struct text *text, const struct inode *inode)
{
    (void)inode;
    print_table(text, AF_INET, SOCK_STREAM);
}

static void print_tcp6(struct text *text, const struct inode *inode)
{
    (void)inode;
    print_table(text, AF_INET6, SOCK_STREAM);
}

static void print_udp(struct text *text, const struct inode *inode)
{
    (void)inode;
    print_table(text, AF_INET, SOCK_DGRAM);
}

static void print_udp6(struct text *text, const struct inode *inode)
{
    (void)inode;
    print_table(text, AF_INET6, SOCK_DGRAM);
}

static void print_unix(struct text *text, const struct inode *inode)
{
    (void)inode;
    text_print(text, "Num       RefCount Protocol Flags    Type St Inode Path\n");
    list_for_each (socket, &socket_list, struct socket, link) {
        if (socket->domain != AF_UNIX)
            continue;
        text_print(text, "0000000000000000: 00000002 00000000 %08x %04x %02x %5lu%s",
                   socket->state == SOCKET_LISTENING ? UNIX_LISTENING : 0, socket->type,
                   socket->state == SOCKET_CONNECTED ? UNIX_CONNECTED : UNIX_UNCONNECTED,
                   file_number(socket->file), socket->local.name_size ? " " : "");
        for (size_t i = 0; i < socket->local.name_size; i++)
            text_print(text, "%c", socket->local.name[i] ? socket->local.name[i] : '@');
        text_print(text, "\n");
    }
}

static const char interfaces[] =
    "Inter-|   Receive                                                |  Transmit\n"
    " face |bytes    packets errs drop fifo frame compressed multicast|"
    "bytes    packets errs drop fifo colls carrier compressed\n"
    "    " LOOPBACK_NAME ":       0       0    0    0    0     0          0         0 "
    "       0       0    0    0    0     0       0          0\n";

const struct generator proc_network_members[] = {
    {"dev", READ_ONLY, .constant = interfaces},
    {"tcp", READ_ONLY, .print = print_tcp},
    {"tcp6", READ_ONLY, .print = print_tcp6},
    {"udp", READ_ONLY, .print = print_udp},
    {"udp6", READ_ONLY, .print = print_udp6},
    {"unix", READ_ONLY, .print = print_unix},
    {0},
};

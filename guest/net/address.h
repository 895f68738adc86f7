/* Socket addresses, and the one network interface, loopback. An IPv4 address is kept IPv4-mapped. */
#ifndef GUEST_NET_ADDRESS_H
#define GUEST_NET_ADDRESS_H

#include "lib/kernel.h"

#include <netinet/in.h>

#define UNIX_NAME_MAX 108

#define LOOPBACK_NAME "lo"
#define LOOPBACK_INDEX 1
#define LOOPBACK_MTU 65536
#define LOOPBACK_FLAGS (IFF_UP | IFF_LOOPBACK | IFF_RUNNING)

struct ip {
    uint8_t bytes[16];
};

#define IPV4(a, b, c, d) ((struct ip){{[10] = 0xff, 0xff, a, b, c, d}})

struct address {
    uint16_t port;
    uint8_t name_size; /* 0 if unnamed. A path has no NUL in it; an abstract name starts with one */
    union {
        struct ip ip;
        char name[UNIX_NAME_MAX + 1]; /* with a NUL after it */
    };
};

bool ip_equal(struct ip a, struct ip b);
bool ip_is_version_4(struct ip ip);
bool ip_is_any(struct ip ip);
bool ip_is_loopback(struct ip ip);
struct ip ip_loopback_like(struct ip ip); /* of the same version */

/* The address from which the guest reaches `destination`. */
struct ip ip_source_for(struct ip destination);

/* Reads an address for a socket of `domain`: 0, 1 if its family is AF_UNSPEC, or an error. */
int address_from_user(struct address *address, int domain, const void *user_address, int size);

/* Writes as much as `*user_size` allows, and the whole size there. A NULL `address` has size 0. */
int address_to_user(const struct address *address, int domain, void *user_address, socklen_t *user_size);

/* The SIOCGIF requests of ioctl. */
long interface_control(unsigned request, void *argument);

#endif

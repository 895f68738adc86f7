/* IP addresses and ranges, and which of them a guest may ever reach. These functions are pure. */
#ifndef LIBRARY_NETWORK_ADDRESS_H
#define LIBRARY_NETWORK_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#define IP_VERSION_4_OFFSET 12

/* IPv6, or IPv4-mapped. */
struct ip {
    uint8_t bytes[16];
};

/* A range is of one version: ::/0 holds no IPv4 address. */
struct ip_range {
    struct ip first;
    unsigned prefix_bits; /* of all 128 */
};

enum ip_class {
    IP_PUBLIC,
    IP_PRIVATE,   /* loopback too */
    IP_FORBIDDEN, /* link-local, cloud metadata, multicast, reserved, tunnels to IPv4 */
};

struct ip ip_from_version_4(uint32_t address); /* in host byte order */
bool ip_is_version_4(struct ip ip);
bool ip_is_loopback(struct ip ip);
bool ip_is_localhost(struct ip ip); /* 127.0.0.1 or ::1 */
enum ip_class ip_classify(struct ip ip);
void ip_format(struct ip ip, char text[INET6_ADDRSTRLEN]);

/* Reads ADDRESS or ADDRESS/BITS. */
bool ip_range_parse(const char *text, struct ip_range *range);

/* An IPv4 range also holds the NAT64 forms of its addresses. */
bool ip_range_holds(struct ip_range range, struct ip ip);
bool ip_range_overlaps(struct ip_range a, struct ip_range b);

/* IP_PRIVATE or IP_FORBIDDEN only if the whole range lies in one range of that class. */
enum ip_class ip_range_classify(struct ip_range range);

#endif

/* IP addresses and ranges. The tables follow IANA's special-purpose registries and the clouds' manuals. */
#include "address.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#define ALL_BITS 128
#define MAPPED_BITS 96
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

// clang-format off
#define VERSION_4(a, b, c, d, bits) {{{[10] = 0xff, 0xff, a, b, c, d}}, MAPPED_BITS + (bits)}
#define VERSION_6(bits, ...) {{{__VA_ARGS__}}, bits}
// clang-format on

static const struct ip_range all_version_4 = VERSION_4(0, 0, 0, 0, 0);
static const struct ip_range global_version_6 = VERSION_6(3, 0x20);
static const struct ip_range nat64 = VERSION_6(MAPPED_BITS, 0x00, 0x64, 0xff, 0x9b);
static const struct ip_range loopback_version_4 = VERSION_4(127, 0, 0, 0, 8);
static const struct ip_range loopback_version_6 = VERSION_6(ALL_BITS, [15] = 1);

static const struct ip_range forbidden_ranges[] = {
    VERSION_4(0, 0, 0, 0, 8),          /* "this host" */
    VERSION_4(169, 254, 0, 0, 16),     /* link-local, with most clouds' metadata */
    VERSION_4(100, 100, 100, 200, 32), /* Alibaba Cloud's metadata */
    VERSION_4(168, 63, 129, 16, 32),   /* Azure's platform address */
    VERSION_4(192, 0, 0, 0, 24),       /* protocol assignments, with Oracle's older metadata */
    VERSION_4(192, 88, 99, 0, 24),     /* 6to4 relays */
    VERSION_4(224, 0, 0, 0, 3),        /* multicast, reserved and broadcast */

    VERSION_6(23, 0x20, 0x01), /* protocol assignments, with Teredo */
    VERSION_6(16, 0x20, 0x02), /* 6to4 */

    VERSION_6(32, 0xfd, 0x00, 0x0e, 0xc2),                    /* the metadata of AWS */
    VERSION_6(64, 0xfd, 0x20, 0x00, 0xce),                    /* Google Cloud */
    VERSION_6(64, 0xfd, 0x00, 0x00, 0xc1),                    /* Oracle Cloud */
    VERSION_6(64, 0xfd, 0x00, 0xa9, 0xfe, 0xa9, 0xfe),        /* Akamai */
    VERSION_6(ALL_BITS, 0xfd, 0x00, 0x00, 0x42, [15] = 0x42), /* Scaleway */
};

static const struct ip_range private_ranges[] = {
    VERSION_4(10, 0, 0, 0, 8),      VERSION_4(172, 16, 0, 0, 12),  VERSION_4(192, 168, 0, 0, 16),
    VERSION_4(127, 0, 0, 0, 8),     VERSION_4(100, 64, 0, 0, 10), /* carrier-grade NAT */
    VERSION_4(198, 18, 0, 0, 15),                                 /* benchmarks */
    VERSION_4(192, 0, 2, 0, 24),                                  /* documentation, like the next four */
    VERSION_4(198, 51, 100, 0, 24), VERSION_4(203, 0, 113, 0, 24), VERSION_6(32, 0x20, 0x01, 0x0d, 0xb8),
    VERSION_6(20, 0x3f, 0xff),      VERSION_6(ALL_BITS, [15] = 1), VERSION_6(7, 0xfc), /* unique local */
    VERSION_6(10, 0xfe, 0xc0),                                                         /* site-local */
};

static bool same_prefix(struct ip a, struct ip b, unsigned bits)
{
    unsigned whole = bits / 8, rest = bits % 8;
    return memcmp(a.bytes, b.bytes, whole) == 0 &&
           (!rest || !((a.bytes[whole] ^ b.bytes[whole]) >> (8 - rest)));
}

static struct ip_range range_of(struct ip ip)
{
    return (struct ip_range){ip, ALL_BITS};
}

static bool range_is_version_4(struct ip_range range)
{
    return range.prefix_bits >= MAPPED_BITS && ip_is_version_4(range.first);
}

static bool includes(struct ip_range outer, struct ip_range inner)
{
    return range_is_version_4(outer) == range_is_version_4(inner) && outer.prefix_bits <= inner.prefix_bits &&
           same_prefix(outer.first, inner.first, outer.prefix_bits);
}

static bool any_includes(const struct ip_range *ranges, size_t count, struct ip_range inner)
{
    for (size_t i = 0; i < count; i++)
        if (includes(ranges[i], inner))
            return true;
    return false;
}

static struct ip embedded_version_4(struct ip ip)
{
    memcpy(ip.bytes, all_version_4.first.bytes, IP_VERSION_4_OFFSET);
    return ip;
}

struct ip ip_from_version_4(uint32_t address)
{
    struct ip ip = all_version_4.first;
    address = htonl(address);
    memcpy(ip.bytes + IP_VERSION_4_OFFSET, &address, sizeof address);
    return ip;
}

bool ip_is_version_4(struct ip ip)
{
    return same_prefix(ip, all_version_4.first, MAPPED_BITS);
}

bool ip_is_loopback(struct ip ip)
{
    return includes(loopback_version_4, range_of(ip)) || includes(loopback_version_6, range_of(ip));
}

bool ip_is_localhost(struct ip ip)
{
    return same_prefix(ip, ip_from_version_4(INADDR_LOOPBACK), ALL_BITS) ||
           includes(loopback_version_6, range_of(ip));
}

enum ip_class ip_range_classify(struct ip_range range)
{
    if (any_includes(forbidden_ranges, COUNT(forbidden_ranges), range))
        return IP_FORBIDDEN;
    if (any_includes(private_ranges, COUNT(private_ranges), range))
        return IP_PRIVATE;
    return range.prefix_bits == ALL_BITS && !range_is_version_4(range) &&
                   !includes(global_version_6, range) && !includes(nat64, range)
               ? IP_FORBIDDEN
               : IP_PUBLIC;
}

/* ISATAP tunnels to the IPv4 address at the end of an interface identifier that starts so. */
static bool is_isatap(struct ip ip)
{
    return !(ip.bytes[8] & ~3) && !ip.bytes[9] && ip.bytes[10] == 0x5e && ip.bytes[11] == 0xfe;
}

enum ip_class ip_classify(struct ip ip)
{
    if (includes(nat64, range_of(ip)))
        return ip_classify(embedded_version_4(ip)) == IP_PUBLIC ? IP_PUBLIC : IP_FORBIDDEN;
    return is_isatap(ip) ? IP_FORBIDDEN : ip_range_classify(range_of(ip));
}

void ip_format(struct ip ip, char text[INET6_ADDRSTRLEN])
{
    if (ip_is_version_4(ip))
        inet_ntop(AF_INET, ip.bytes + IP_VERSION_4_OFFSET, text, INET6_ADDRSTRLEN);
    else
        inet_ntop(AF_INET6, ip.bytes, text, INET6_ADDRSTRLEN);
}

bool ip_range_parse(const char *text, struct ip_range *range)
{
    char address[INET6_ADDRSTRLEN] = "";
    size_t length = strcspn(text, "/");
    if (length >= sizeof address)
        return false;
    memcpy(address, text, length);

    *range = range_of(all_version_4.first);
    bool version_4 = inet_pton(AF_INET, address, range->first.bytes + IP_VERSION_4_OFFSET) == 1;
    if (!version_4 && inet_pton(AF_INET6, address, range->first.bytes) != 1)
        return false;
    if (!text[length])
        return true;

    const char *digits = text + length + 1;
    size_t count = strspn(digits, "0123456789");
    if (!count || count > 3 || digits[count])
        return false;
    range->prefix_bits = strtoul(digits, NULL, 10) + (version_4 ? MAPPED_BITS : 0);
    return range->prefix_bits <= ALL_BITS;
}

bool ip_range_holds(struct ip_range range, struct ip ip)
{
    return includes(range, range_of(ip)) ||
           (includes(nat64, range_of(ip)) && includes(range, range_of(embedded_version_4(ip))));
}

bool ip_range_overlaps(struct ip_range a, struct ip_range b)
{
    return includes(a, b) || includes(b, a);
}

/* The little of DNS (RFC 1035) that answering a guest's stub resolver takes. These functions are pure. */
#ifndef LIBRARY_NETWORK_DNS_H
#define LIBRARY_NETWORK_DNS_H

#include "rule.h"

#define DNS_SIZE_MAX 512
#define DNS_TYPE_ADDRESS 1
#define DNS_TYPE_POINTER 12
#define DNS_TYPE_SERVICE 33

enum dns_outcome {
    DNS_FOUND = 0,
    DNS_NO_SUCH_NAME = 3
};

struct dns_query {
    char name[HOST_NAME_SIZE]; /* normalized; "" if what was asked for is no host name */
    uint16_t type;
    size_t size; /* of the header and the question */
};

/* False for anything but a standard query with one uncompressed question, of the Internet class. */
bool dns_parse(const uint8_t *message, size_t size, struct dns_query *query);

/* Answers a message that dns_parse took. `ip` is an IPv4 address, or NULL for no record. Gives the size. */
size_t dns_answer(const uint8_t *message, const struct dns_query *query, enum dns_outcome outcome,
                  const struct ip *ip, uint8_t answer[DNS_SIZE_MAX]);

#endif

/* Reading a guest's DNS queries and writing their answers. */
#include "dns.h"

#include <string.h>

#define HEADER_SIZE 12
#define QUESTION_TAIL_SIZE 4 /* type and class */
#define LABEL_LENGTH_MAX 63
#define CLASS_INTERNET 1
#define TIME_TO_LIVE_S 60
#define NAME_POINTER 0xc0

/* Offsets in the header, and the bits of its two bytes of flags. */
enum {
    FLAGS = 2,
    QUESTION_COUNT = 4,
    ANSWER_COUNT = 6
};
#define FLAG_RESPONSE 0x80
#define FLAG_OPERATION 0x78
#define FLAG_RECURSION_DESIRED 0x01
#define FLAG_RECURSION_AVAILABLE 0x80

static uint16_t read_16(const uint8_t *bytes)
{
    return bytes[0] << 8 | bytes[1];
}

bool dns_parse(const uint8_t *message, size_t size, struct dns_query *query)
{
    if (size < HEADER_SIZE || message[FLAGS] & (FLAG_RESPONSE | FLAG_OPERATION) ||
        read_16(message + QUESTION_COUNT) != 1)
        return false;

    char text[HOST_NAME_SIZE];
    size_t length = 0, at = HEADER_SIZE;
    bool dot_in_label = false;
    while (at < size && message[at]) {
        size_t label = message[at++];
        if (label > LABEL_LENGTH_MAX || label > size - at || length + label >= sizeof text)
            return false;
        dot_in_label = dot_in_label || memchr(message + at, '.', label);
        memcpy(text + length, message + at, label);
        length += label;
        text[length++] = '.';
        at += label;
    }
    query->size = at + 1 + QUESTION_TAIL_SIZE;
    if (query->size > size || read_16(message + at + 3) != CLASS_INTERNET)
        return false;
    query->type = read_16(message + at + 1);
    if (dot_in_label || !host_name_normalize(text, length, query->name))
        query->name[0] = '\0';
    return true;
}

size_t dns_answer(const uint8_t *message, const struct dns_query *query, enum dns_outcome outcome,
                  const struct ip *ip, uint8_t answer[DNS_SIZE_MAX])
{
    static const uint8_t record[] = {
        NAME_POINTER, HEADER_SIZE, 0, DNS_TYPE_ADDRESS, 0, CLASS_INTERNET, 0, 0, 0, TIME_TO_LIVE_S, 0, 4,
    };
    memcpy(answer, message, query->size);
    answer[FLAGS] = FLAG_RESPONSE | (message[FLAGS] & FLAG_RECURSION_DESIRED);
    answer[FLAGS + 1] = FLAG_RECURSION_AVAILABLE | outcome;
    memset(answer + ANSWER_COUNT, 0, HEADER_SIZE - ANSWER_COUNT);
    if (!ip)
        return query->size;
    answer[ANSWER_COUNT + 1] = 1;
    memcpy(answer + query->size, record, sizeof record);
    memcpy(answer + query->size + sizeof record, ip->bytes + IP_VERSION_4_OFFSET, sizeof(struct in_addr));
    return query->size + sizeof record + sizeof(struct in_addr);
}

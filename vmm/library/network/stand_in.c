/*
 * A stand-in is the address that a guest is given for an allowed name, in place of the real one. It comes
 * from a hash of the name. So if a guest kept one from before it was saved, that address means either the
 * same name or nothing, unless two hashes collide.
 */
#include "stand_in.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_ADDRESS 0xc6120000
#define ADDRESS_BITS 17
#define FNV_BASIS 2166136261u
#define FNV_PRIME 16777619u

struct stand_in {
    struct ip ip;
    char name[HOST_NAME_SIZE];
};

bool stand_in_is(struct ip ip)
{
    return ip_range_overlaps((struct ip_range){ip_from_version_4(FIRST_ADDRESS), 128 - ADDRESS_BITS},
                             (struct ip_range){ip, 128});
}

const char *stand_in_name(const struct stand_ins *table, struct ip ip)
{
    for (size_t i = 0; i < table->count; i++)
        if (memcmp(&table->entries[i].ip, &ip, sizeof ip) == 0)
            return table->entries[i].name;
    return NULL;
}

bool stand_in_assign(struct stand_ins *table, const char *name, struct ip *ip)
{
    uint32_t hash = FNV_BASIS;
    for (const char *c = name; *c; c++)
        hash = (hash ^ (uint8_t)*c) * FNV_PRIME;
    for (;; hash++) {
        *ip = ip_from_version_4(FIRST_ADDRESS + hash % (1u << ADDRESS_BITS));
        const char *owner = stand_in_name(table, *ip);
        if (!owner)
            break;
        if (strcmp(owner, name) == 0)
            return true;
    }

    if (table->count < STAND_IN_COUNT_MAX) {
        struct stand_in *entries = reallocarray(table->entries, table->count + 1, sizeof *entries);
        if (!entries)
            return false;
        table->entries = entries;
    }
    size_t slot = table->count < STAND_IN_COUNT_MAX ? table->count++ : table->oldest++ % STAND_IN_COUNT_MAX;
    table->entries[slot].ip = *ip;
    snprintf(table->entries[slot].name, HOST_NAME_SIZE, "%s", name);
    return true;
}

void stand_ins_clear(struct stand_ins *table)
{
    free(table->entries);
    *table = (struct stand_ins){0};
}

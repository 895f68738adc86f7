/* Random bytes: the ChaCha20 stream (RFC 8439, with a 64-bit counter) under a key from the host. */
#include "lib/random.h"

#include <sys/random.h>

static uint32_t state[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};

void random_rekey(const uint8_t *key)
{
    memcpy(state + 4, key, 32);
}

void random_seed(const uint8_t *key)
{
    random_rekey(key);
    state[12] = state[13] = 0;
}

static inline uint32_t rotate(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

static inline void quarter_round(uint32_t *words, int a, int b, int c, int d)
{
    words[d] = rotate(words[d] ^ (words[a] += words[b]), 16);
    words[b] = rotate(words[b] ^ (words[c] += words[d]), 12);
    words[d] = rotate(words[d] ^ (words[a] += words[b]), 8);
    words[b] = rotate(words[b] ^ (words[c] += words[d]), 7);
}

static void next_block(uint32_t block[16])
{
    uint32_t words[16];
    memcpy(words, state, sizeof words);
    for (int round = 0; round < 20; round += 2) {
#pragma GCC unroll 4
        for (int column = 0; column < 4; column++)
            quarter_round(words, column, 4 + column, 8 + column, 12 + column);
#pragma GCC unroll 4
        for (int start = 0; start < 4; start++)
            quarter_round(words, start, 4 + (start + 1) % 4, 8 + (start + 2) % 4, 12 + (start + 3) % 4);
    }
    for (int index = 0; index < 16; index++)
        block[index] = words[index] + state[index];
    if (++state[12] == 0)
        state[13]++;
}

static long generate(char *buffer, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof state) {
        uint32_t block[16];
        next_block(block);
        if (user_copy(buffer + done, block, MIN(size - done, sizeof block)))
            return done ? (long)done : -EFAULT;
    }
    return size;
}

void random_fill(void *buffer, size_t size)
{
    generate(buffer, size);
}

SYSCALL(getrandom, void *buffer, size_t size, unsigned flags)
{
    if (flags & ~(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE))
        return -EINVAL;
    return generate(buffer, MIN(size, 32UL << 20));
}

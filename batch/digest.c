#include "batch/digest.h"

#include <string.h>

/* One-to-one. With a single product, a flip of the top bit, such as a sign, would have a fixed
 * effect that the next word could undo. The factors are the fractions of the golden ratio and of
 * the square root of 3. */
static uint64_t mix(uint64_t x)
{
    x *= UINT64_C(0x9e3779b97f4a7c15);
    x ^= x >> 32;
    x *= UINT64_C(0xbb67ae8584caa73b);
    return x ^ x >> 29;
}

static uint64_t word_at(const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

uint64_t digest_after(uint64_t digest, const void *bytes, size_t size)
{
    enum { WORD = sizeof(uint64_t), LANES = 8, BLOCK = LANES * WORD };
    const char *next = bytes;
    digest = mix(digest ^ ~(uint64_t)size);
    if (size >= BLOCK) { /* separate lanes let the products overlap */
        uint64_t lanes[LANES] = {0};
        for (; size >= BLOCK; size -= BLOCK, next += BLOCK) {
#pragma GCC unroll 8
            for (size_t i = 0; i < LANES; i++)
                lanes[i] = mix(lanes[i] ^ word_at(next + i * WORD, WORD));
        }
        for (size_t i = 0; i < LANES; i++)
            digest = mix(digest ^ lanes[i]);
    }
    for (; size >= WORD; size -= WORD, next += WORD)
        digest = mix(digest ^ word_at(next, WORD));
    return size ? mix(digest ^ word_at(next, size)) : digest;
}

#ifndef ARCTALLY_LIB_BASE_HASH_H
#define ARCTALLY_LIB_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd1b54a32d192ed03);
    return (hash ^ hash >> 29) + 1;
}

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
    const unsigned char *bytes = data;
    uint64_t word = 0;

    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        __builtin_memcpy(&word, bytes, sizeof word);
        hash = hash_word(hash, word);
    }
    if (size == 0)
        return hash;
    for (word = size; size > 0; size--)
        word = word << 8 | bytes[size - 1];
    return hash_word(hash, word);
}

/* 64-bit FNV-1a, for what is stored. The others may change between releases. */
static inline uint64_t stable_hash(const void *data, size_t size)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a false alarm
        hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static inline uint64_t hash_string(const char *text)
{
    return hash_bytes(0, text, strlen(text));
}

#endif

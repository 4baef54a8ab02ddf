/* Reads DWARF's encodings from a range of bytes, and never past it. */
#ifndef ARCTALLY_RUNTIME_CURSOR_H
#define ARCTALLY_RUNTIME_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
    const unsigned char *at, *end;
    bool has_failed; /* stays set; every read then gives 0 */
};

static inline bool cursor_has_more(const struct cursor *cursor)
{
    return !cursor->has_failed && cursor->at < cursor->end;
}

/* The next `size` bytes as a cursor of their own. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    if (cursor->has_failed || size > (uint64_t)(cursor->end - cursor->at)) {
        cursor->has_failed = true;
        return (struct cursor){.has_failed = true};
    }
    cursor->at += size;
    return (struct cursor){cursor->at - size, cursor->at, false};
}

static inline uint64_t read_unsigned(struct cursor *cursor, size_t size)
{
    struct cursor bytes = cursor_take(cursor, size);
    uint64_t value = 0;
    while (bytes.end != bytes.at)
        value = value << 8 | *--bytes.end;
    return value;
}

static inline int64_t read_signed(struct cursor *cursor, size_t size)
{
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (int64_t)((read_unsigned(cursor, size) ^ sign) - sign);
}

static inline uint64_t read_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = read_unsigned(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        bool is_negative = is_signed && (byte & 0x40) && shift < 57;
        return is_negative ? value | ~UINT64_C(0) << (shift + 7) : value;
    }
    cursor->has_failed = true;
    return 0;
}

static inline uint64_t read_uleb128(struct cursor *cursor)
{
    return read_leb128(cursor, false);
}

static inline int64_t read_sleb128(struct cursor *cursor)
{
    return (int64_t)read_leb128(cursor, true);
}

#endif

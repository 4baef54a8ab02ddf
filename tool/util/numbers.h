#ifndef ARCTALLY_TOOL_UTIL_NUMBERS_H
#define ARCTALLY_TOOL_UTIL_NUMBERS_H

#include <stdint.h>

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0.0;
}

static inline double in_seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

/* How far `value` is above `base`, or 0. A running program is not read in one instant, so even a
   count can seem to go back. */
static inline uint64_t excess_over(uint64_t value, uint64_t base)
{
    return value > base ? value - base : 0;
}

static inline uint64_t distance_between(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* `amount` * `part` / `whole`, but no more than `amount`. */
static inline uint64_t in_proportion(uint64_t amount, uint64_t part, uint64_t whole)
{
    return part >= whole ? amount
                         : (uint64_t)(__extension__(unsigned __int128) amount * part / whole);
}

#endif

/* Results for qsort. */
#ifndef ARCTALLY_TOOL_UTIL_COMPARE_H
#define ARCTALLY_TOOL_UTIL_COMPARE_H

#include <stdint.h>

static inline int compare_ascending(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static inline int compare_descending(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

/* The first of up to five orders that is not 0. Those after it are not worked out. */
#define FIRST_ORDER(...) FIRST_OF_FIVE(__VA_ARGS__, 0, 0, 0, 0)
#define FIRST_OF_FIVE(a, b, c, d, e, ...) (__extension__((a) ?: (b) ?: (c) ?: (d) ?: (e)))

#endif

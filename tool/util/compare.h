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

/* The first of up to six orders that is not 0. Those after it are not worked out. A seventh does
   not compile. */
#define FIRST_ORDER(...) FIRST_OF_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define FIRST_OF_SIX(a, b, c, d, e, f, none, ...)                                                  \
    (__extension__((a) ?: (b) ?: (c) ?: (d) ?: (e) ?: (f) ?: 0##none))

#endif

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

#endif

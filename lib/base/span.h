#ifndef ARCTALLY_LIB_BASE_SPAN_H
#define ARCTALLY_LIB_BASE_SPAN_H

#include <stdint.h>

/* The bytes from `start` up to `end`. It is empty if the two are equal. */
struct span {
    uint64_t start, end;
};

#endif

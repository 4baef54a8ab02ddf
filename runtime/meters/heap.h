/* Follows the sampled blocks until they are freed, and keeps the levels of lib/layout/heap.h. A
   child of fork starts with an empty heap: what it has inherited is its parent's. */
#ifndef ARCTALLY_RUNTIME_HEAP_H
#define ARCTALLY_RUNTIME_HEAP_H

#include "lib/layout/heap.h"

#include <stdbool.h>
#include <stddef.h>

enum { HEAP_FILTER_BITS = 16 };

/* For each hash of an address, how many followed blocks have it. */
extern uint16_t *heap_filter __attribute__((visibility("hidden")));

/* Neighbouring blocks share the filter's cache lines. */
static inline size_t heap_filter_index(uint64_t block)
{
    enum { GRAIN_BITS = 4, SCATTER = 40503 };
    return ((block >> GRAIN_BITS) + (block >> (GRAIN_BITS + HEAP_FILTER_BITS)) * SCATTER) %
           (1 << HEAP_FILTER_BITS);
}

static inline bool heap_may_hold(uint64_t block)
{
    const uint16_t *filter = __atomic_load_n(&heap_filter, __ATOMIC_ACQUIRE);
    return filter && filter[heap_filter_index(block)];
}

/* Lets the heap read the time with no system call. The runtime's lock must be held. */
void heap_find_clock(void);

/* Only while the meters are sampling. `frame` is of the calling thread's lane. The block has `size`
 * bytes, and stands for `bytes`. */
void heap_hold(uint64_t block, uint32_t frame, uint64_t bytes, uint64_t size);
uint64_t heap_peak_bytes(void);

/* Does nothing unless the block is followed. `record` may be NULL. */
void heap_release(uint64_t block, struct arena_block *record);
/* Undoes that. */
void heap_restore(const struct arena_block *record);

/* For a process that is about to exit or to call exec. */
void heap_note_end(void);

#endif

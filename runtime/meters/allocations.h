/* Counts each allocation and its bytes, and draws the blocks whose lives are followed. */
#ifndef ARCTALLY_RUNTIME_ALLOCATIONS_H
#define ARCTALLY_RUNTIME_ALLOCATIONS_H

#include "heap.h"
#include "meters.h"
#include "runtime/core/process.h"
#include "runtime/loader/rebinding.h"

/* Does what the quick way has left. */
void add_allocation(uint64_t site, const struct rebinding *function, uint64_t block, uint64_t size,
                    bool is_counted, bool are_bytes_counted);

/* One of an allocator's functions may call another. These two tell whether it has, for its block.
 */
static inline void expect_block(void)
{
    if (thread.meters)
        thread.meters->last_block = thread.meters->sampled_block = 0;
}

static inline bool is_noted(uint64_t block)
{
    return thread.meters && thread.meters->last_block == block;
}

__attribute__((always_inline)) static inline void
note_block(uint64_t site, const struct rebinding *function, uint64_t block, uint64_t size)
{
    struct meters *meters = thread.meters;

    if (!process.counts_heap || !block || is_noted(block))
        return;
    bool is_counted = meter_add_quickly(meters, site, METER_OF_ALLOCATIONS, 1);
    bool are_bytes_counted = meter_add_quickly(meters, site, METER_OF_BYTES, size);
    if (meters)
        meters->last_block = block;
    if (__builtin_expect(!is_counted || !are_bytes_counted, 0))
        add_allocation(site, function, block, size, is_counted, are_bytes_counted);
}

static inline bool may_be_followed(uint64_t block)
{
    const struct meters *meters = thread.meters;
    return (meters && meters->sampled_block == block) || heap_may_hold(block);
}

/* For a block that is about to be freed. If it was followed, `record` gets what heap_restore needs.
 */
__attribute__((always_inline)) static inline void forget_block(uint64_t block,
                                                               struct arena_block *record)
{
    struct meters *meters = thread.meters;

    if (!process.counts_heap || !block)
        return;
    if (meters && meters->sampled_block == block) {
        meters->sampled_block = 0;
        add_unsplit(meters->temporaries, meters->sampled_weight);
    }
    if (heap_may_hold(block))
        heap_release(block, record);
}

#endif

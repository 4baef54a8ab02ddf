#include "pool.h"

#include "lib/store/switches.h"

arena_ref lane_take(struct arena_lane *lane, enum chunk_type type, uint64_t detail, uint64_t size)
{
    arena_ref ref = lane->flags & LANE_IN_MEMORY ? 0 : arena_take(type, lane->number, detail, size);
    if (ref) {
        switch_add_chunk(&lane->control, ref);
    } else if ((ref = arena_take_memory(size))) {
        __atomic_fetch_or(&lane->flags, LANE_USES_MEMORY, __ATOMIC_RELEASE);
        note_loss(type == CHUNK_COUNTERS ? LOSS_MEMORY_COUNTERS : LOSS_MEMORY_TABLES, 1);
    }
    return ref;
}

uint32_t pool_take(struct arena_pool *pool, struct arena_lane *lane, enum chunk_type type,
                   size_t item_size)
{
    uint64_t index = FETCH_ADD(pool->taken, 1) + 1;
    unsigned chunk = pool_chunk_of(index);
    arena_ref none = 0;

    if (chunk < POOL_CHUNKS && !LOAD(pool->chunks[chunk])) {
        arena_ref fresh =
            lane_take(lane, type, pool_first_in(chunk), (item_size * POOL_FIRST_CHUNK) << chunk);
        /* If a signal handler has added the chunk meanwhile, the fresh one stays unused. */
        COMPARE_AND_SWAP(pool->chunks[chunk], none, fresh);
    }
    if (chunk < POOL_CHUNKS && LOAD(pool->chunks[chunk]))
        return (uint32_t)index;
    uint64_t latest = index;
    COMPARE_AND_SWAP(pool->taken, latest, index - 1);
    return 0;
}

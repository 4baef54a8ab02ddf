#include "pool.h"

#include "lanes.h"
#include "lib/layout/counts.h"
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

/* Only the sampling handler comes here. Times are of no use in plain memory, and have no switch. */
static arena_ref take_for_times(struct arena_lane *lane, enum chunk_type type, uint64_t size)
{
    arena_ref ref = arena_can_spare(size) ? arena_take(type, lane->number, 0, size) : 0;

    if (ref) {
        ((struct arena_chunk *)arena_at(ref) - 1)->older = lane_chunk(lane)->older;
        STORE(lane_chunk(lane)->older, ref);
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
        uint64_t size = (item_size * POOL_FIRST_CHUNK) << chunk;
        arena_ref fresh = holds_times(type) ? take_for_times(lane, type, size)
                                            : lane_take(lane, type, pool_first_in(chunk), size);
        /* If a signal handler has added the chunk meanwhile, the fresh one stays unused. */
        COMPARE_AND_SWAP(pool->chunks[chunk], none, fresh);
    }
    if (chunk < POOL_CHUNKS && LOAD(pool->chunks[chunk]))
        return (uint32_t)index;
    uint64_t latest = index;
    COMPARE_AND_SWAP(pool->taken, latest, index - 1);
    return 0;
}

#include "blocks.h"

#include "lib/store/arena_holes.h"
#include "runtime/core/lanes.h"
#include "runtime/core/pool.h"
#include "runtime/core/process.h"
#include "runtime/core/process_state.h"
#include "runtime/core/thread.h"

int64_t block_delta(struct arena_lane *lane, size_t segment)
{
    const char *common = arena_at(arena->segments[segment].common);
    if (!lane->counters[segment])
        STORE(lane->counters[segment],
              lane_take(lane, CHUNK_COUNTERS, segment, arena_payload_size(common)));
    const char *own = arena_at(lane->counters[segment]);
    return own ? own - common : 0;
}

void blocks_save_from_memory(void)
{
    /* Blocks in plain memory ignore on, off and reset. If any of those was used, the blocks include
     * calls that the user left out, so they stay reported as lost. */
    if (LOAD(arena->losses[LOSS_SWITCHES]) || process_state() != SWITCH_ON)
        return;
    for (struct arena_lane *lane = next_lane(NULL); lane; lane = next_lane(lane))
        for (size_t i = 0; lane->process == process.number && i < ARENA_SEGMENTS; i++) {
            if (!(LOAD(lane->counters[i]) & ARENA_REF_MEMORY))
                continue;
            const uint64_t *counters = arena_at(lane->counters[i]);
            uint64_t *common = arena_at(arena->segments[i].common);
            for (size_t j = 0; j < arena_payload_size(counters) / sizeof *counters; j++)
                if (counters[j])
                    FETCH_ADD(common[j], counters[j]);
            note_loss(LOSS_MEMORY_COUNTERS, UINT64_MAX);
        }
}

static void punch_blocks(struct arena_lane *lane)
{
    for (size_t i = 0; i < ARENA_SEGMENTS; i++)
        arena_punch_block(lane->counters[i]);
}

void blocks_release_unused(bool of_dead_processes)
{
    /* The child of a raw clone, or of a fork that is under way, writes to its parent's blocks. */
    if (!arena_has_large_blocks() || LOAD(arena->losses[LOSS_CLONES]) || LOAD(arena->forks))
        return;
    for (struct arena_lane *lane = next_lane(NULL); lane; lane = next_lane(lane)) {
        bool is_own = lane->process == process.number;
        if (lane == thread.lane || !(is_own || of_dead_processes) ||
            lane_visit_if_dead(lane, punch_blocks))
            continue;
        for (size_t i = 0; is_own && i < ARENA_SEGMENTS; i++)
            arena_punch_busy_block(LOAD(lane->counters[i]));
    }
}

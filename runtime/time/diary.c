/* A lane's stamps are in rings. Each stamp that is pushed out of one goes into the next, where it
   is joined with its neighbours. So the last half minute has every sample, and three weeks take
   less than three megabytes. */
#include "diary.h"

#include "lib/profile/times.h"
#include "runtime/core/lanes.h"
#include "runtime/core/pool.h"

enum { RING_SIZE = 8192, RINGS = 5, THINNING = 16, MOST_LONG_CALLS = 991 };

struct diary {
    struct arena_pool stamps, long_calls;
    uint64_t arrivals[RINGS];
};

struct pool_use {
    struct arena_lane *lane;
    struct arena_pool *pool;
    enum chunk_type type;
    size_t item_size;
};

/* The item after the last is added. NULL if there is no room for it. */
static void *item_at(const struct pool_use *use, uint32_t index)
{
    if (index == use->pool->taken)
        pool_take(use->pool, use->lane, use->type, use->item_size);
    return index < use->pool->taken ? pool_at(use->pool, index + 1, use->item_size) : NULL;
}

static struct long_call *long_call_at(void *use, uint32_t index)
{
    return item_at(use, index);
}

static bool add_stamp(struct arena_lane *lane, struct diary *diary, struct stamp stamp)
{
    const struct pool_use use = {lane, &diary->stamps, CHUNK_STAMPS, sizeof stamp};

    for (uint32_t ring = 0; ring < RINGS; ring++) {
        uint64_t arrival = diary->arrivals[ring], per_slot = ring ? THINNING : 1;
        struct stamp *slot = item_at(&use, ring * RING_SIZE + arrival / per_slot % RING_SIZE);
        if (!slot)
            return false;
        diary->arrivals[ring]++;
        if (arrival % per_slot) {
            join_stamps(slot, &stamp);
            break;
        }
        struct stamp pushed_out = *slot;
        *slot = stamp;
        stamp = pushed_out;
        if (arrival / per_slot < RING_SIZE)
            break;
    }
    return true;
}

static struct diary *diary_of(const struct arena_lane *lane)
{
    struct arena_chunk *chunk = lane_chunk(lane);

    if (!chunk->diary && !(lane->flags & LANE_IN_MEMORY) && arena_can_spare(sizeof(struct diary)))
        chunk->diary = arena_take(CHUNK_DIARY, lane->number, 0, sizeof(struct diary));
    return arena_at(chunk->diary);
}

/* The lane's earlier threads have left their last calls open. */
static void begin(struct diarist *diarist, const struct call_shelf *shelf)
{
    diarist->has_begun = true;
    diarist->tracker.open_count = diarist->tracker.level_count = 0;
    for (uint32_t i = 0; i < shelf->count; i++) {
        struct long_call *call = long_call_at(shelf->data, i);
        if (call)
            call->flags &= ~CALL_IS_OPEN;
    }
}

void diary_add(struct arena_lane *lane, struct diarist *diarist, uint64_t weight_ns,
               struct call_sighting sighting)
{
    struct sighting_time *at = &sighting.at;
    struct diary *diary =
        diarist->is_out_of_room ? arena_at(lane_chunk(lane)->diary) : diary_of(lane);

    at->time_ns = clock_ns(CLOCK_REALTIME);
    at->steady_ns = clock_ns(CLOCK_MONOTONIC);
    at->origin = (uint32_t)(LOAD(lane->region) / ARENA_ALIGNMENT);
    at->tid = lane->tid;
    if (!diary || !at->time_ns || diarist->is_out_of_room ||
        !add_stamp(lane, diary,
                   (struct stamp){at->time_ns, at->nanoseconds, weight_ns, 1, at->frame, at->origin,
                                  at->tid})) {
        note_loss(LOSS_TIMES, !diarist->is_out_of_room);
        diarist->is_out_of_room = true;
    }
    if (!diary || !at->time_ns)
        return;

    struct pool_use use = {lane, &diary->long_calls, CHUNK_LONG_CALLS, sizeof(struct long_call)};
    uint32_t count = (uint32_t)min_of(use.pool->taken, MOST_LONG_CALLS);
    struct call_shelf shelf = {count, diarist->is_out_of_room ? count : MOST_LONG_CALLS,
                               long_call_at, &use, 0};
    if (!diarist->has_begun)
        begin(diarist, &shelf);
    diarist->witnesses.lane = lane;
    sighting.is_by_signal = true;
    sighting.testimony = testimony_of_thread;
    sighting.data = &diarist->witnesses;
    track_calls(&diarist->tracker, &shelf, &sighting);
}

void diary_extend(struct arena_lane *lane, const struct diarist *diarist, uint64_t nanoseconds)
{
    struct diary *diary = diarist->is_out_of_room ? NULL : arena_at(lane_chunk(lane)->diary);
    struct stamp *latest =
        diary && diary->arrivals[0]
            ? item_at(&(struct pool_use){lane, &diary->stamps, CHUNK_STAMPS, sizeof *latest},
                      (diary->arrivals[0] - 1) % RING_SIZE)
            : NULL;

    if (!latest || !latest->nanoseconds)
        return;
    latest->end_ns += nanoseconds;
    latest->length_ns += nanoseconds;
    latest->nanoseconds += nanoseconds;
}

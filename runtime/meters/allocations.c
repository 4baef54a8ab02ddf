#include "allocations.h"

#include "aside.h"
#include "lib/layout/counts.h"
#include "runtime/time/stacks.h"
#include "trails.h"

struct allocation {
    uint64_t block, size;
    bool is_counted, are_bytes_counted;
    struct trail_start start;
    bool has_trail;
};

/* Of all threads, as far as their samples have told. */
static uint64_t allocation_count;

/* A walk costs as much as a hundred allocations. */
enum { GAPS_PER_SITE = 16, GAPS_PER_TOTAL = 640, LONGEST_GAP = 1024 };
/* A sampled block stands for the bytes of a gap while it lives, so the gap has to be small beside
   the peak. A leak has to show in a large heap too. */
enum { GAPS_PER_PEAK = 1024, FINEST_GRAIN = 2 << 10, COARSEST_GRAIN = 256 << 10 };

static void watch_for_release(const struct site_stack *stack, uint64_t block, uint64_t weight)
{
    uint32_t frame = frame_for(stack, FRAME_OF_TEMPORARIES);

    if (!frame)
        return;
    thread.meters->temporaries = &lane_frame(thread.lane, frame)->nanoseconds;
    thread.meters->sampled_weight = weight;
    thread.meters->sampled_block = block;
}

/* These two return the frame, or 0. */
static uint32_t draw_count(const struct site_stack *stack, const struct allocation *allocation)
{
    struct pace pace = {0, min_of(LOAD(allocation_count) / GAPS_PER_TOTAL, LONGEST_GAP),
                        GAPS_PER_SITE, 0};
    struct draw draw = meter_draw(stack, METER_OF_ALLOCATIONS, FRAME_OF_ALLOCATIONS, 1, pace);

    FETCH_ADD(allocation_count, draw.weight);
    if (draw.frame)
        watch_for_release(stack, allocation->block, draw.weight);
    return draw.frame;
}

static uint32_t draw_bytes(const struct site_stack *stack, const struct allocation *allocation)
{
    uint64_t grain =
        min_of(max_of(heap_peak_bytes() / GAPS_PER_PEAK, FINEST_GRAIN), COARSEST_GRAIN);
    struct draw draw = meter_draw(stack, METER_OF_BYTES, FRAME_OF_ALLOCATED_BYTES, allocation->size,
                                  (struct pace){0, grain, GAPS_PER_SITE, 0});

    if (draw.frame && draw.weight && !is_off(LOAD(thread.lane->control.state)))
        heap_hold(allocation->block, draw.frame, draw.weight, allocation->size);
    return draw.frame;
}

static void draw_allocation(const struct site_stack *stack, void *data)
{
    const struct allocation *allocation = data;

    thread.meters->last_block = allocation->block;
    uint32_t of_count = allocation->is_counted ? 0 : draw_count(stack, allocation);
    uint32_t of_bytes = allocation->are_bytes_counted ? 0 : draw_bytes(stack, allocation);
    if ((of_count || of_bytes) && stack->unwinder && !allocation->has_trail)
        trails_add(&thread.meters->trails, allocation->start, stack->unwinder,
                   of_count ? of_count : of_bytes);
}

static bool has_twin(uint32_t frame, enum frame_use use)
{
    return find_twin_frame(thread.lane, frame, FRAME_HAS_USE | use) != 0;
}

/* It takes a walk to add a frame. */
static bool has_all_frames(uint32_t frame, const struct allocation *allocation)
{
    return (allocation->is_counted ||
            (has_twin(frame, FRAME_OF_ALLOCATIONS) && has_twin(frame, FRAME_OF_TEMPORARIES))) &&
           (allocation->are_bytes_counted || has_twin(frame, FRAME_OF_ALLOCATED_BYTES));
}

UNSEEN_FRAME void add_allocation(uint64_t site, const struct rebinding *function, uint64_t block,
                                 uint64_t size, bool is_counted, bool are_bytes_counted)
{
    struct allocation allocation = {
        block,
        size,
        is_counted || meter_add(site, METER_OF_ALLOCATIONS, 1),
        are_bytes_counted || meter_add(site, METER_OF_BYTES, size),
        {site, function->original, (uintptr_t)__builtin_frame_address(0)},
        false};

    if ((allocation.is_counted && allocation.are_bytes_counted) || are_meters_aside(site))
        return;
    struct site_stack known = {
        site,
        .known_frame = thread.meters ? trails_find(thread.meters->trails, allocation.start) : 0};
    allocation.has_trail = known.known_frame != 0;
    if ((allocation.has_trail && has_all_frames(known.known_frame, &allocation) &&
         meters_resample(&known, draw_allocation, &allocation)) ||
        meters_sample(site, function->original, draw_allocation, &allocation))
        return;
    if (!allocation.is_counted)
        meter_add_unsampled(site, METER_OF_ALLOCATIONS, 1);
    if (!allocation.are_bytes_counted)
        meter_add_unsampled(site, METER_OF_BYTES, size);
}

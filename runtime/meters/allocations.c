#include "allocations.h"

#include "lib/layout/counts.h"
#include "runtime/time/stacks.h"

struct allocation {
    uint64_t block, size;
    bool is_counted, are_bytes_counted;
};

/* Of all threads, as far as their samples have told. */
static uint64_t allocation_count, allocated_bytes;

/* A walk costs as much as a hundred allocations. */
enum { GAPS_PER_SITE = 16, GAPS_PER_TOTAL = 640, LONGEST_GAP = 1024 };
/* A large heap needs no finer grain than this, but a leak in it has to show. */
enum { GAPS_PER_HEAP = 4096, COARSEST_GRAIN = 256 << 10 };

static struct draw draw(const struct site_stack *stack, enum meter_kind kind, uint64_t amount,
                        uint64_t longest_gap)
{
    const struct meter *meter = meter_for(stack->site, kind);
    uint64_t before = meter ? meter->total : 0;
    struct draw draw = meter_draw(
        stack, kind, kind == METER_OF_BYTES ? FRAME_OF_ALLOCATED_BYTES : FRAME_OF_ALLOCATIONS,
        amount, (struct pace){longest_gap, GAPS_PER_SITE});

    FETCH_ADD(*(kind == METER_OF_BYTES ? &allocated_bytes : &allocation_count),
              meter ? meter->total - before : 0);
    return draw;
}

static void watch_for_release(const struct site_stack *stack, uint64_t block, uint64_t weight)
{
    uint32_t frame = frame_for(stack, FRAME_OF_TEMPORARIES, 1);

    if (!frame)
        return;
    thread.meters->temporaries = &lane_frame(thread.lane, frame)->nanoseconds;
    thread.meters->sampled_weight = weight;
    thread.meters->sampled_block = block;
}

static void draw_allocation(const struct site_stack *stack, void *data)
{
    const struct allocation *allocation = data;
    uint64_t count = LOAD(allocation_count) + 1, gap = min_of(count / GAPS_PER_TOTAL, LONGEST_GAP);

    thread.meters->last_block = allocation->block;
    if (!allocation->is_counted)
        watch_for_release(stack, allocation->block,
                          draw(stack, METER_OF_ALLOCATIONS, 1, gap).weight);
    if (allocation->are_bytes_counted)
        return;
    struct draw bytes = draw(stack, METER_OF_BYTES, allocation->size,
                             max_of(LOAD(allocated_bytes) / count * gap * 2 / 3,
                                    min_of(heap_live_bytes() / GAPS_PER_HEAP, COARSEST_GRAIN)));
    if (bytes.frame && bytes.weight && !is_off(LOAD(thread.lane->control.state)))
        heap_hold(allocation->block, bytes.frame, bytes.weight);
}

UNSEEN_FRAME void add_allocation(uint64_t site, const struct rebinding *function, uint64_t block,
                                 uint64_t size, bool is_counted, bool are_bytes_counted)
{
    struct allocation allocation = {block, size,
                                    is_counted || meter_add(site, METER_OF_ALLOCATIONS, 1),
                                    are_bytes_counted || meter_add(site, METER_OF_BYTES, size)};

    if ((allocation.is_counted && allocation.are_bytes_counted) || thread.is_in_allocator ||
        meters_sample(site, function->original, draw_allocation, &allocation))
        return;
    if (!allocation.is_counted)
        meter_add_unsampled(site, METER_OF_ALLOCATIONS, 1);
    if (!allocation.are_bytes_counted)
        meter_add_unsampled(site, METER_OF_BYTES, size);
}

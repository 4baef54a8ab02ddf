#include "work.h"

#include "aside.h"
#include "lib/layout/work.h"
#include "runtime/core/process.h"

bool counts_work;

/* Each region is sampled as finely as a run of its own, until there are so many that this would
   cost too much. */
static struct pace pace_of_work(uint64_t in_region)
{
    enum { FINE_REGIONS = 64 };
    uint64_t coarseness = 1 + thread.meters->regions / FINE_REGIONS;

    return (struct pace){shortest_gap_of_work(in_region),
                         longest_gap_of_work(in_region) * coarseness, GAPS_PER_SITE_OF_WORK,
                         LITTLE_WORK};
}

/* Adding a meter may move the others, so those are looked up afterwards. */
static void draw_work(const struct site_stack *stack, void *data)
{
    const uint64_t *instructions = data;

    if (!meter_for(0, METER_OF_REGION) || !meter_for(stack->site, METER_OF_WORK)) {
        meter_add_unsampled(stack->site, METER_OF_WORK, *instructions);
        return;
    }
    struct meter *region = find_meter(thread.meters, 0, METER_OF_REGION);
    const struct meter *meter = find_meter(thread.meters, stack->site, METER_OF_WORK);
    uint64_t before = meter->total;

    thread.meters->regions += !region->total;
    meter_draw(stack, METER_OF_WORK, FRAME_OF_LIBRARY_WORK, *instructions,
               pace_of_work(region->total));
    region->total += meter->total - before;
}

UNSEEN_FRAME void add_work(uint64_t site, const struct rebinding *function, uint64_t instructions)
{
    if (!meter_add(site, METER_OF_WORK, instructions) && LOAD(counts_work) &&
        !are_meters_aside(site) && !process.is_asleep &&
        !meters_sample(site, function->original, draw_work, &instructions))
        meter_add_unsampled(site, METER_OF_WORK, instructions);
}

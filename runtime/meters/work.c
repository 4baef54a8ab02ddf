#include "work.h"

#include "lib/layout/work.h"
#include "runtime/core/process.h"

bool counts_work;

static void draw_work(const struct site_stack *stack, void *data)
{
    enum { GAPS_PER_SITE = 2, FINEST_SHARE = 1024 };
    const uint64_t *instructions = data;
    const struct meter *meter = meter_for(stack->site, METER_OF_WORK);
    struct meters *meters = thread.meters;
    uint64_t before = meter ? meter->total : 0;

    if (meters->region != thread.lane->region) {
        meters->region = thread.lane->region;
        meters->work_before_region = meters->work;
    }
    /* A site that has a tiny share of the region needs no more than its first stack. */
    struct pace pace = {(meters->work - meters->work_before_region) / FINEST_SHARE,
                        longest_gap_of_work(meters->work), GAPS_PER_SITE, LITTLE_WORK};
    meter_draw(stack, METER_OF_WORK, FRAME_OF_LIBRARY_WORK, *instructions, pace);
    meters->work += meter ? meter->total - before : 0;
}

UNSEEN_FRAME void add_work(uint64_t site, const struct rebinding *function, uint64_t instructions)
{
    if (!meter_add(site, METER_OF_WORK, instructions) && LOAD(counts_work) && !are_meters_aside() &&
        !process.is_asleep && !meters_sample(site, function->original, draw_work, &instructions))
        meter_add_unsampled(site, METER_OF_WORK, instructions);
}

#include "work.h"

#include "lib/layout/work.h"
#include "runtime/core/process.h"

bool counts_work;

struct work {
    unsigned kind;
    uint64_t instructions;
};

static void draw_work(const struct site_stack *stack, void *data)
{
    enum { GAPS_PER_SITE = 2 };
    const struct work *work = data;
    const struct meter *meter = meter_for(stack->site, work->kind);
    struct meters *meters = thread.meters;
    uint64_t before = meter ? meter->total : 0;

    meter_draw(stack, work->kind, FRAME_OF_LIBRARY_WORK, work->instructions,
               (struct pace){longest_gap_of_work(meters->work), GAPS_PER_SITE});
    meters->work += meter ? meter->total - before : 0;
}

UNSEEN_FRAME void add_work(uint64_t site, const struct rebinding *function, unsigned number,
                           uint64_t instructions)
{
    struct work work = {kind_of_work(number), instructions};

    if (!meter_add(site, work.kind, instructions) && LOAD(counts_work) && !are_meters_aside() &&
        !process.is_asleep && !meters_sample(site, function->original, draw_work, &work))
        meter_add_unsampled(site, work.kind, instructions);
}

/* What a whole profile did, or one of its threads or regions, in the terms of the model. */
#ifndef ARCTALLY_TOOL_MODEL_COUNTED_WORK_H
#define ARCTALLY_TOOL_MODEL_COUNTED_WORK_H

#include "apportion.h"
#include "model.h"

struct stretch_count {
    const struct code_stretch *stretch;
    uint64_t runs;
};

struct counted_work {
    struct table calls;     /* struct call */
    struct table times;     /* struct node_time */
    struct table stretches; /* struct stretch_count */
};

static inline uint64_t instructions_of(const struct stretch_count *count)
{
    return count->runs * count->stretch->record->instructions;
}

/* Only the lists that it makes are in `zone`; the calls are the profile's own. */
struct counted_work whole_work(const struct model *model, struct zone *zone);

/* What each of the times says about where the counted work was done. Time in plain code says
   nothing, and time in code that is slow for its instructions says less than it seems to. */
struct evidence *weigh_times(const struct model *model, const struct counted_work *work,
                             struct zone *zone);

#endif

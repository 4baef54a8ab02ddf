/* Gives a thread's samples their times, and follows its calls from one sample to the next. */
#ifndef ARCTALLY_RUNTIME_DIARY_H
#define ARCTALLY_RUNTIME_DIARY_H

#include "lib/profile/call_tracker.h"
#include "testimony.h"

/* One thread's, in plain memory. Starts zeroed. */
struct diarist {
    bool has_begun, is_out_of_room;
    struct witness_cache witnesses;
    struct call_tracker tracker;
};

/* Has the next sample taken as a thread's first. A child of fork has to, as its copy leads to its
   parent's records. */
static inline void diarist_start_over(struct diarist *diarist)
{
    diarist->has_begun = false;
}

/* `sighting` has the stack, the frame and the time that has passed. */
void diary_add(struct arena_lane *lane, struct diarist *diarist, uint64_t weight_ns,
               struct call_sighting sighting);

/* Lets the latest sample stand for more time. */
void diary_extend(struct arena_lane *lane, const struct diarist *diarist, uint64_t nanoseconds);

#endif

/* What blocks mode has counted: how often each stretch of a module's code ran. */
#ifndef ARCTALLY_TOOL_INPUT_FLOWS_H
#define ARCTALLY_TOOL_INPUT_FLOWS_H

#include "profile.h"

struct stretch_runs {
    uint64_t place;
    uint64_t runs;
    const struct arctally_stretch_record *record;
    uint32_t copy;     /* one number for the stretches of each copy of a function */
    uint32_t function; /* for the caller to fill in */
};

/* A count that is a difference falls below zero if it was read while a thread was on its way from
   one counter to the next. */
static inline uint64_t at_least_zero(uint64_t count)
{
    return (int64_t)count < 0 ? 0 : count;
}

/* The flows and stretches of one function. Both stand together in the description. */
struct blocks {
    uint32_t first_stretch, end_stretch, first_flow, end_flow;
};

/* A table that leads from each counter of blocks mode to its function's flows and stretches. */
struct table index_blocks(const struct tally *whole, struct zone *zone);
/* The blocks that have the counter at `place`, which are added to `met`: a table of uint64_t keys.
   NULL if there are none, or if `met` has them already. */
const struct blocks *new_blocks_at(const struct table *index, uint64_t place, struct table *met);
/* A LIST of struct stretch_runs. Unless the profile has a `block_index`, they are in the
   order of the descriptions. */
struct table list_stretch_runs(const struct profile *profile, bool with_unrun, struct zone *zone);

/* How often those flows of a module were passed, for count_of_flow. `of_counters` has a count for
   each of the tally's counters, or is NULL for their own. From malloc. */
uint64_t *count_flows(const struct tally *tally, uint32_t module, const uint64_t *of_counters,
                      const struct blocks *blocks);

/* A flow that no stretch needs can name one of an earlier function, and a damaged stretch any. */
static inline uint64_t count_of_flow(const uint64_t *counts, const struct blocks *blocks,
                                     uint32_t flow)
{
    return flow < blocks->first_flow || flow >= blocks->end_flow
               ? 0
               : counts[flow - blocks->first_flow];
}

/* Whether some module was built in blocks mode. */
bool has_blocks(const struct tally *tally);

/* Turns what one run of each of a module's flows is worth into what one count of each of the
   tally's counters is, which may be less than nothing and is added to `of_counters`. `of_flows` is
   used up. */
void weigh_counters(const struct tally *tally, uint32_t module, uint64_t *of_flows,
                    uint64_t *of_counters);

#endif

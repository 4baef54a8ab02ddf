/* From a profile's places to lines of functions. */
#ifndef ARCTALLY_LOCATIONS_H
#define ARCTALLY_LOCATIONS_H

#include "model.h"

/* Makes the model's functions and locations. `frame_functions` has the real function of each of
   the tally's frames, and `restored` is a LIST of the const struct call * that stacks will hold.
   `stretches` is a LIST of struct stretch_runs. */
void build_locations(struct model *model, const uint32_t *frame_functions,
                     const struct table *restored, const struct table *stretches);

/* The positions at one place, from the real function's inwards. */
struct chain {
    const struct position *positions; /* NULL if there is only `sole` */
    size_t count;
    struct position sole;
};

/* `function` is the real one at that place. */
struct chain chain_at(const struct model *model, uint64_t place, uint32_t function);
/* Without debug data, it has the line that the plugin recorded. */
struct chain chain_of_call(const struct model *model, const struct call *call);

static inline struct position chain_position(const struct chain *chain, size_t index)
{
    return chain->positions ? chain->positions[index] : chain->sole;
}

static inline struct position innermost_position(const struct chain *chain)
{
    return chain_position(chain, chain->count - 1);
}

#endif

/* A model works out the flows of all of a program's code. For a small region of a large program
   nearly all of them are zero, so this leaves out the functions that did not run. */
#ifndef ARCTALLY_TOOL_COMPARE_TRIMMING_H
#define ARCTALLY_TOOL_COMPARE_TRIMMING_H

#include "lib/profile/tally.h"

/* The flows and stretches of one function. Both stand together in the description. */
struct blocks {
    uint32_t first_stretch, end_stretch, first_flow, end_flow;
};

/* A table that leads from each counter of blocks mode to its function's flows and stretches. */
struct table index_blocks(const struct tally *whole, struct zone *zone);
/* The blocks that have the counter at `place`, which are added to `met`: a table of uint64_t keys.
   NULL if there are none, or if `met` has them already. */
const struct blocks *new_blocks_at(const struct table *index, uint64_t place, struct table *met);
/* `part` is the tally of a profile that was made from that of `whole`. It gets descriptions of its
   own, with the flows and stretches of only those functions in which it has a counter. */
void trim_blocks(struct tally *part, const struct table *index);

#endif

/* What a reader of a verdict should know about the two runs. */
#ifndef ARCTALLY_TOOL_COMPARE_CAVEATS_H
#define ARCTALLY_TOOL_COMPARE_CAVEATS_H

#include "diff.h"

/* A LIST of const char *. A growth of up to `percent` is not worth a word. */
struct table list_caveats(const struct diff *diff, enum figure metric, double percent);

/* These two judge work that nothing counts. Each adds notes if that has grown too much, and returns
   whether it has. */

/* The further calls of those functions of the C library that do much work: whether they cost over
   `allowance` instructions at the least. */
bool note_costly_calls(struct table *notes, const struct diff *diff, double allowance);
/* The sampled time of each module's code without instructions: whether it has grown beyond all
   noise, and by more than `percent` of the whole. */
bool note_grown_plain_time(struct table *notes, const struct diff *diff, double percent);

#endif

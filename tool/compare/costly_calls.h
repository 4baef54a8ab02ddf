/* Judges the calls of those functions of the C library that do much work which nothing counts. */
#ifndef ARCTALLY_TOOL_COMPARE_COSTLY_CALLS_H
#define ARCTALLY_TOOL_COMPARE_COSTLY_CALLS_H

#include "diff.h"

/* Adds a note, and returns true, if what their further calls cost at the least is over `allowance`
   instructions. */
bool note_costly_calls(struct table *notes, const struct diff *diff, double allowance);

#endif

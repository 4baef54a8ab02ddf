/* Instructions say nothing of plain code, so there the gate goes by sampled time. */
#ifndef ARCTALLY_TOOL_COMPARE_PLAIN_TIME_H
#define ARCTALLY_TOOL_COMPARE_PLAIN_TIME_H

#include "diff.h"

/* Adds a note for each module whose code without instructions takes more time, beyond all noise and
   by more than `percent` of the whole. Returns whether there is one. */
bool note_grown_plain_time(struct table *notes, const struct diff *diff, double percent);

#endif

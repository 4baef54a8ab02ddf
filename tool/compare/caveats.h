/* What a reader of a verdict should know about the two runs. */
#ifndef ARCTALLY_TOOL_COMPARE_CAVEATS_H
#define ARCTALLY_TOOL_COMPARE_CAVEATS_H

#include "diff.h"

/* A LIST of const char *. A growth of up to `percent` is not worth a word. */
struct table list_caveats(const struct diff *diff, enum figure metric, double percent);

#endif

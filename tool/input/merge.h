/* Adding profiles up. The sum's bytes depend neither on their order nor on their grouping. */
#ifndef ARCTALLY_TOOL_INPUT_MERGE_H
#define ARCTALLY_TOOL_INPUT_MERGE_H

#include "profile.h"

/* The inputs were opened with LABEL_THREAD, and have to outlive the sum. The sum has a tally and
   nothing else, and that is fit only for writing out. NULL on a failure. */
struct profile *merge_profiles(struct profile *const *inputs, size_t count,
                               struct failure *failure);

#endif

/* Makes a model's tree of stacks from the tally's frames. */
#ifndef ARCTALLY_TOOL_MODEL_STACKS_H
#define ARCTALLY_TOOL_MODEL_STACKS_H

#include "model.h"
#include "tail_calls.h"

/* Also sets the sampled figures of the whole. */
void build_stacks(struct model *model, const uint32_t *frame_functions,
                  const struct restored_calls *restored);

#endif

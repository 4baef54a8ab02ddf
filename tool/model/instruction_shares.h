/* Says for whom each function ran its instructions. Where it has one caller, that is certain. Else
   they are shared among its sampled stacks, and by its calls only if no sample has seen it. */
#ifndef ARCTALLY_TOOL_MODEL_INSTRUCTION_SHARES_H
#define ARCTALLY_TOOL_MODEL_INSTRUCTION_SHARES_H

#include "model.h"

/* Makes the model's tree of instructions, and gives its functions and arcs their totals. All else
 * has to be there. */
void share_instructions(struct model *model);

#endif

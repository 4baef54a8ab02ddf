/* Says for whom each function ran its instructions, in the whole of a profile. */
#ifndef ARCTALLY_TOOL_MODEL_INSTRUCTION_SHARES_H
#define ARCTALLY_TOOL_MODEL_INSTRUCTION_SHARES_H

#include "model.h"

/* Makes the model's tree of instructions, and gives its functions and arcs their totals. All else
 * has to be there. */
void share_instructions(struct model *model);

#endif

/* How far library work may be off. A site's sum is exact, and samples share it among its stacks. */
#ifndef ARCTALLY_TOOL_MODEL_WORK_DOUBTS_H
#define ARCTALLY_TOOL_MODEL_WORK_DOUBTS_H

#include "model.h"

/* Marks each node's work as exact, or gives it its variances. The nodes must have their owners. */
void settle_doubts_of_work(struct model *model);

double doubt_of_work(const struct figures *figures, enum grain grain);

/* How much work a line may have had, and yet no sample. */
double unseen_work(const struct model *model);

#endif

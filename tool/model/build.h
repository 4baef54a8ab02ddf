/* Makes the model of a profile. */
#ifndef ARCTALLY_TOOL_MODEL_BUILD_H
#define ARCTALLY_TOOL_MODEL_BUILD_H

#include "model.h"

struct model *model_build(struct profile *profile, struct model_scope scope);

#endif

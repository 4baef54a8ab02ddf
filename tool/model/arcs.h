/* Makes a model's arcs from its calls and its stacks. */
#ifndef ARCTALLY_TOOL_MODEL_ARCS_H
#define ARCTALLY_TOOL_MODEL_ARCS_H

#include "model.h"

void build_arcs(struct model *model);

/* Makes `arc->more` if need be. */
struct figures *more_figures(const struct model *model, struct arc *arc);

#endif

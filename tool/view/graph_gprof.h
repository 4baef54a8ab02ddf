#ifndef ARCTALLY_TOOL_VIEW_GRAPH_GPROF_H
#define ARCTALLY_TOOL_VIEW_GRAPH_GPROF_H

#include "tool/model/model.h"

#include <stdio.h>

/* The whole call graph in gprof's layout, with measured times where gprof has estimates. */
void write_gprof_graph(FILE *out, const struct model *model, size_t limit);

#endif

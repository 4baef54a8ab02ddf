/* The output of `arctally graph`. */
#ifndef ARCTALLY_TOOL_VIEW_GRAPH_VIEWS_H
#define ARCTALLY_TOOL_VIEW_GRAPH_VIEWS_H

#include "tool/model/model.h"
#include "tool/util/destination.h"

/* For each of a LIST of function indexes: its callers, its callees and its indirect call sites,
   with at most `limit` functions in each table. */
void write_function_graphs(const struct destination *destination, const struct model *model,
                           const struct table *functions, size_t limit);
/* The whole call graph in gprof's layout, with measured times where gprof has estimates. */
void write_gprof_graph(FILE *out, const struct model *model, size_t limit);

#endif

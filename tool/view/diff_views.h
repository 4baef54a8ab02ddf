/* The output formats of `arctally diff`. */
#ifndef ARCTALLY_TOOL_VIEW_DIFF_VIEWS_H
#define ARCTALLY_TOOL_VIEW_DIFF_VIEWS_H

#include "diff_gate.h"
#include "tool/util/destination.h"

void write_diff_table(const struct destination *destination, const struct diff *diff);
/* `verdict` may be NULL. */
void write_diff_json(FILE *out, const struct diff *diff, const struct verdict *verdict);
/* A summary for a pull request. */
void write_diff_markdown(FILE *out, const struct diff *diff, const struct verdict *verdict);

#endif

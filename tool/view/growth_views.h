/* The output formats of `arctally growth`. Each takes a LIST of struct series that were judged. */
#ifndef ARCTALLY_TOOL_VIEW_GROWTH_VIEWS_H
#define ARCTALLY_TOOL_VIEW_GROWTH_VIEWS_H

#include "tool/compare/growth.h"
#include "tool/util/destination.h"

void write_growth_tables(const struct destination *destination, const struct table *all,
                         size_t limit);
void write_growth_json(FILE *out, const struct table *all);

#endif

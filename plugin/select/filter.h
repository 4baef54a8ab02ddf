// Applies the filter's rules to GCC's functions.
#ifndef ARCTALLY_PLUGIN_SELECT_FILTER_H
#define ARCTALLY_PLUGIN_SELECT_FILTER_H

#include "plugin/gcc.h"
#include "rules.h"

void set_filter(const Rules &rules);

// Decides for each function before any is optimized, so that its clones share the verdict, and so
// does a link with -flto.
void mark_filtered_functions();

// `decl` may be a mere declaration.
bool is_excluded(tree decl);

#endif

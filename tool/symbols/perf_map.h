/* The names that a program leaves for the code that it generates: lines of "START SIZE NAME". */
#ifndef ARCTALLY_PERF_MAP_H
#define ARCTALLY_PERF_MAP_H

#include "lib/profile/description.h"

/* Returns NULL on a failure, whose message names the file. */
const struct description *perf_map_describe(const char *path, const struct module_id *id,
                                            struct zone *zone, struct failure *failure);

#endif

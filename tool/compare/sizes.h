/* Finds the size of an input in the name of its profile or region. It may have a fraction or a
   unit. */
#ifndef ARCTALLY_TOOL_COMPARE_SIZES_H
#define ARCTALLY_TOOL_COMPARE_SIZES_H

#include "lib/profile/tally.h"

struct sized_run {
    const char *series; /* for a region, its name with N in the size's place; else "" */
    double size;
    const char *path;   /* of the profile */
    const char *region; /* its path, or NULL */
};

/* From SIZE=PROFILE, or from a path whose last part holds a number: the last. The size is 0 if it
   has none. */
struct sized_run run_named(const char *argument);

/* Adds to a LIST of struct sized_run: each region once for every number in its path. */
void add_sized_regions(struct table *runs, const struct tally *tally, const char *path);

/* A LIST of names, such as fill/N/N, that have so many regions among the sorted runs and yet no
   series of that length. */
struct table unfitted_families(const struct table *runs, size_t fewest);

/* By series, and then by size. */
void sort_runs(const struct table *runs);

#endif

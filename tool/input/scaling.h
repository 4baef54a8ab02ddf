/* Scales what each region of a profile did, so that runs of different lengths can be compared. The
   profile has to keep its regions apart. */
#ifndef ARCTALLY_TOOL_INPUT_SCALING_H
#define ARCTALLY_TOOL_INPUT_SCALING_H

#include "profile.h"

struct region_iterations {
    uint64_t path_hash;
    const char *path;
    uint64_t count;
};

/* A table of struct region_iterations, for the regions that have any. */
struct table list_iterations(struct profile *profile);
/* Those of the region, or else of the innermost one around it that has any; or NULL. */
const struct region_iterations *iterations_around(const struct table *iterations, const char *path);

/* Whether `path` is that of the region `outer`, or of one inside it. All are inside "". */
bool is_within_region(const char *path, const char *outer);

struct scale {
    uint64_t times, over;
};

/* Models that were built before must not be asked for more than their functions and figures. */
void scale_regions(struct profile *profile,
                   struct scale (*scale_of)(const char *path, const void *data), const void *data);

/* Gives the regions of `after` as many iterations as those of `before` have, and takes from both
   what can't be compared that way. Returns whether they had any such region in common. */
bool match_iterations(struct profile *before, struct profile *after);

#endif

/* Makes profiles out of what the regions of another did, so that parts of a run, and runs of
   different lengths, can be compared. That profile has to keep its regions apart. It is left
   unchanged, and has to outlive those that are made from it. */
#ifndef ARCTALLY_TOOL_INPUT_SCALING_H
#define ARCTALLY_TOOL_INPUT_SCALING_H

#include "profile.h"

/* A profile of only these shares of the rows of `whole`, with the same threads. */
struct profile *profile_of_shares(struct profile *whole, const struct ledger *shares);
/* Such a profile starts with the warnings of `whole`. This hands back those that it has gained. */
void copy_warnings(struct profile *to, const struct profile *from);
/* Takes the place of profile_close for such a profile. */
void close_derived(struct profile *derived);

struct region_entry {
    uint64_t path_hash;
    uint64_t iterations;  /* its own */
    struct ledger counts; /* its calls and blocks, and those of the regions inside it */
};

/* Each returns a table of struct region_entry. The first lists the regions that have iterations and
   those around them, without counts. The second lists all regions, with counts. */
struct table list_iterations(const struct profile *profile, struct zone *zone);
struct table list_region_counts(const struct profile *profile, struct zone *zone);
/* The region if it has iterations, or else the innermost one around it that has any; or NULL. */
const struct region_entry *iterations_around(const struct table *regions, const char *path);

/* What ran in the regions of a table that is keyed by the hashes of paths, or inside them. */
struct profile *profile_of_regions(struct profile *whole, const struct table *regions);

/* Replaces both with profiles in which the regions of `after` have as many iterations as those of
   `before`, and which lack what can't be compared that way. Returns false, and replaces neither, if
   they have no such region in common. */
bool match_iterations(struct profile **before, struct profile **after);

#endif

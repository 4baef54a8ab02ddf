/* Which threads, regions and ranks of a profile are read. */
#ifndef ARCTALLY_TOOL_INPUT_SELECTION_H
#define ARCTALLY_TOOL_INPUT_SELECTION_H

#include "lib/profile/tally.h"

/* Within each list, one entry has to match. An empty list chooses all. */
struct selection {
    struct table regions; /* const char *: patterns */
    struct table ranks;   /* uint64_t: each + 1 */
    struct table threads; /* struct thread_choice */

    /* Set by reading. */
    bool has_met_any;  /* a thread in the chosen regions and ranks */
    bool has_met_sums; /* threads that were added up as they ended, and so can't be chosen */
};

struct thread_choice {
    const char *pattern; /* an ID, or a pattern for the name */
    bool was_met;        /* set by reading */
};

struct selection empty_selection(struct zone *zone);
void forget_what_was_met(struct selection *selection);
bool chooses_regions_or_ranks(const struct selection *selection);

/* For a tally's `wants`, with the selection as its data. */
bool is_selected_thread(const struct total_thread *thread, const char *region, void *selection);

/* The first of the selection's patterns that no region of the tally matches, or NULL. */
const char *unmatched_region(const struct selection *selection, const struct tally *tally);
/* Whether the region is one of those chosen, or inside one. */
bool is_selected_region(const struct selection *selection, const char *region);

/* The path of a region starts with that of the region around it. Given the length of one, this
   returns the length of the other, or 0 if no region is around it. */
size_t outer_region_length(const char *path, size_t length);
/* As in "outer > inner". From malloc. */
char *region_name(const char *path);

#endif

/* `diff --fail-over`: whether one profile does more work than another, and where. */
#ifndef ARCTALLY_TOOL_COMPARE_VERDICT_H
#define ARCTALLY_TOOL_COMPARE_VERDICT_H

#include "diff.h"
#include "lib/base/system.h"
#include "tool/util/numbers.h"

/* Of the whole, a region, a function, an arc or a line. */
struct increase {
    const char *name;
    const char *caller;       /* of an arc */
    const char *region;       /* of a region: its path */
    struct position position; /* of a line, in the later profile */
    uint32_t change;          /* of a function that explains: its index in the diff */
    uint64_t amounts[SIDES];
    uint64_t iterations; /* of a region that has them: the amounts are for that many */
    bool is_over;
    bool is_unpaired; /* a line that has no counterpart in the earlier profile */
};

struct verdict {
    enum figure metric;
    bool has_limit;
    double percent;
    uint64_t least; /* a smaller growth passes */
    bool is_per_iteration;
    bool omits_idle; /* the profiles lack their idle waits, so one may have no waiting left */

    bool is_passed;
    struct increase total;
    struct table regions; /* struct increase: all that both have, by name */
    /* struct increase, the greatest first: what is over the limit, or explains that. */
    struct table functions, arcs, lines;
    struct table calling_lines; /* the same, in calls: where the further calls of those start */
    const char *path;           /* the callers of the function that grew most, or NULL */
    bool is_path_estimated; /* there are other ways to it, and samples have shared out its work */
    struct table notes;     /* const char * */
    bool fails_only_for_plain_code; /* whose instructions are not counted; a note says where */
};

/* Fills in the rest of `verdict`. The diff's models have to be of real functions, with arcs and
   with regions kept apart, and its changes unsorted. Fails if there is nothing to judge. */
bool judge(struct verdict *verdict, const struct diff *diff, struct failure *failure);

/* Calls are judged for each function. Anything else is judged for each region, so that work may
   move between functions, and `functions` is left for `explain` to fill in. */
bool judges_functions(const struct verdict *verdict);

static inline uint64_t growth_of(const struct increase *increase)
{
    return excess_over(increase->amounts[AFTER], increase->amounts[BEFORE]);
}

/* The greatest growth first. */
void sort_increases(const struct table *increases);

#endif

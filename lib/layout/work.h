/* How finely library work is sampled. */
#ifndef ARCTALLY_LIB_LAYOUT_WORK_H
#define ARCTALLY_LIB_LAYOUT_WORK_H

#include <stdint.h>

/* In instructions, for a thread that has done so many in its region. */
static inline uint64_t longest_gap_of_work(uint64_t so_far)
{
    enum { FIRST_GAP = 2000, GAPS_PER_TOTAL = 128, LONGEST_GAP = 1 << 22 };
    uint64_t gap = FIRST_GAP + so_far / GAPS_PER_TOTAL;

    return gap < LONGEST_GAP ? gap : LONGEST_GAP;
}

enum { GAPS_PER_SITE_OF_WORK = 2 };

/* A site with a tiny share of its region needs no more than its first stack. */
static inline uint64_t shortest_gap_of_work(uint64_t so_far)
{
    enum { FINEST_SHARE = 1024 };
    return so_far / FINEST_SHARE;
}

#endif

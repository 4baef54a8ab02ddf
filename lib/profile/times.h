/* A tally's stamps and long calls: keeping them few, and their tables in a total. */
#ifndef ARCTALLY_LIB_PROFILE_TIMES_H
#define ARCTALLY_LIB_PROFILE_TIMES_H

#include "tally.h"

/* Makes `earlier` stand for both. It takes the stack of either, with the odds of their times. */
void join_stamps(struct stamp *earlier, const struct stamp *later);

/* Joins stamps of one origin until no more than `limit` are left, if it can. The older they are,
   the longer they get. They end up in order of time. */
void thin_stamps(struct table *stamps, size_t limit);
/* Keeps the longest, and no more from one site than a tracker does. */
void thin_long_calls(struct table *calls, size_t limit);

/* Turns the origins and frames of stamps and long calls into another numbering. Each function
   returns NO_INDEX for one that is not wanted, and the record is then left out. */
struct renumbering {
    uint32_t (*origin)(void *data, uint32_t origin);
    uint32_t (*frame)(void *data, uint32_t frame);
    void *data;
};

void copy_stamps(struct table *to, const struct stamp *stamps, size_t count,
                 const struct renumbering *numbers);
void copy_long_calls(struct table *to, const struct long_call *calls, size_t count,
                     const struct renumbering *numbers);

/* The three tables of a total, which has only the frames that the other two need. */
struct timed_tables {
    struct table frames, stamps, long_calls;
};

struct timed_tables list_times(struct tally *tally);

#endif

/* The live bytes of each stack, through a log. They can fall, so each snapshot gets the part of its
   rise that has lasted. A fall undoes the latest rises. */
#ifndef ARCTALLY_TOOL_INPUT_LOG_LEVELS_H
#define ARCTALLY_TOOL_INPUT_LOG_LEVELS_H

#include "lib/profile/tally.h"

struct log_levels {
    struct table levels, rises;
};

struct log_levels log_levels_in(struct zone *zone);

/* Adds a share of the present snapshot. A stack's rise goes to the thread with its largest share,
   and is dropped if that is NO_INDEX. */
void log_levels_note(struct log_levels *log, uint64_t key, struct total_frame share);
/* Takes a stack that the present snapshot lacks to hold nothing, and not to be unchanged. */
void log_levels_expect_all(struct log_levels *log);
/* Ends that snapshot. */
void log_levels_settle(struct log_levels *log);

void log_levels_add_rises(const struct log_levels *log, struct tally *tally);

#endif

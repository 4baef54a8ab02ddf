/* Keeps a log small: a writer's snapshots after its first hold only the rows that have changed. */
#ifndef ARCTALLY_TOOL_LIVE_CHANGED_ROWS_H
#define ARCTALLY_TOOL_LIVE_CHANGED_ROWS_H

#include "lib/profile/tally.h"

/* Starts zeroed, and can't move. */
struct logged_rows {
    struct zone zone;
    struct table counters;
    uint64_t epoch;
};

/* The next snapshot will hold every row. */
void forget_logged_rows(struct logged_rows *logged);

/* Appends a total to a LIST of char, and returns an error. A changed row goes into two snapshots in
   a row, so that damage to one loses no count. */
int assemble_changed_rows(struct logged_rows *logged, const struct tally *now, struct table *bytes);

#endif

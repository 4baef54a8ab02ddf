/* Which thread added what to a tally's rows. It takes two or three bytes a count, where a row for
   each thread would take forty. */
#ifndef ARCTALLY_LIB_PROFILE_LEDGER_H
#define ARCTALLY_LIB_PROFILE_LEDGER_H

#include "lib/base/table.h"

enum row_kind { ROW_ENTRY, ROW_ARC, ROW_FRAME, ROW_COUNTER, ROW_MEASURE, ROW_KINDS };

/* One thread's part of a row. Sorted as a table, shares go by kind and then by row. */
struct share {
    uint32_t row, kind;
    uint64_t count;   /* for a frame, its nanoseconds */
    uint64_t samples; /* of a frame */
};

struct ledger {
    struct table bytes, runs;
    uint32_t last_rows[ROW_KINDS], row_limits[ROW_KINDS];
    size_t share_count;
};

struct ledger ledger_in(struct zone *zone);
void ledger_add(struct ledger *ledger, uint32_t thread, struct share share);

/* Goes through the threads that have shares, in ascending order. */
struct ledger_reader {
    uint32_t thread;
    struct table shares; /* struct share: the thread's, with each row once */

    const struct ledger *ledger;
    struct table runs;
    size_t next_run;
    uint32_t *positions[ROW_KINDS];
};

/* The ledger must not grow while it is read. If `zone` runs out, reading ends early. */
struct ledger_reader ledger_read(const struct ledger *ledger, struct zone *zone);
bool ledger_next(struct ledger_reader *reader);

#endif

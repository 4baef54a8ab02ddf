/* Turns the running totals of a log's snapshots into a tally of what an interval added. */
#ifndef ARCTALLY_TOOL_INPUT_LOG_TOTALS_H
#define ARCTALLY_TOOL_INPUT_LOG_TOTALS_H

#include "log_file.h"
#include "profile.h"

struct log_totals {
    struct profile *profile;
    struct table counters, bindings, levels;
    uint64_t epoch; /* of the latest snapshot */
    /* LOSS_ORDERS and LOSS_PAUSED in that snapshot. */
    uint64_t orders, paused;
    bool was_paused; /* at any time from the snapshot before to that one */
};

struct log_totals log_totals_begin(struct profile *profile);
/* The first pass takes each record, for the modules' descriptions. */
void log_totals_learn(struct log_totals *log, const struct log_record *record);
/* The second takes each snapshot. Its gains get `label` for their
   snapshot, or are dropped if that is NO_INDEX. */
void log_totals_add(struct log_totals *log, const struct log_record *record, uint32_t label);
void log_totals_finish(struct log_totals *log);

#endif

/* Turns the rows of a flat log into a tally. Each function gets an invented address, in an invented
   module of its module's name. */
#ifndef ARCTALLY_TOOL_INPUT_FLAT_LOG_H
#define ARCTALLY_TOOL_INPUT_FLAT_LOG_H

#include "log_file.h"
#include "profile.h"

struct flat_log {
    struct profile *profile;
    struct table functions, peaks;
};

struct flat_log flat_log_begin(struct profile *profile);
/* The first pass takes each record, and ends with the descriptions being made. */
void flat_log_learn(struct flat_log *log, const struct log_record *record);
void flat_log_describe(struct flat_log *log);
/* The second takes each snapshot, as log_totals_add does. */
void flat_log_add(struct flat_log *log, const struct log_record *record, uint32_t label);

#endif

/* An interval of a snapshot log, as reports see it. */
#ifndef ARCTALLY_TOOL_INPUT_LOG_VIEW_H
#define ARCTALLY_TOOL_INPUT_LOG_VIEW_H

#include "log_history.h"

#include <argp.h>
#include <stdio.h>

/* What came after snapshot `from`, up to snapshot `to`. Snapshot 0 is the start of the counts. */
struct log_interval {
    uint64_t from, to;
};

#define LAST_SNAPSHOT UINT64_MAX

struct log_view {
    struct log_history history;
    struct log_interval interval;
    uint64_t from_ns, to_ns; /* the times of its ends; 0 for snapshot 0 */
};

/* --from and --to. A command's parser passes a struct log_interval as this child's input. */
extern const struct argp interval_parser;

/* Gives the profile a view of the whole log. These all end the program if it can't be read. */
void log_view_open(struct profile *profile, int fd);
/* Comes before log_model. A profile that is no log takes only the whole. */
void log_view_narrow(struct profile *profile, struct log_interval interval);

/* It has no arcs and no stacks. */
struct model *log_model(struct profile *profile);

/* Loops over the interval's snapshots: `for (log_view_rewind(p); log_view_next(p);)`. */
void log_view_rewind(const struct profile *profile);
bool log_view_next(const struct profile *profile);

/* The index of a gain's function in the model. */
static inline size_t gain_function(const struct log_gain *gain)
{
    return OUTSIDE + 1 + (size_t)gain->function;
}

/* As in 2026-01-31T09:30:00.250Z. */
const char *format_log_time(uint64_t time_ns);
/* One line that says which snapshots these are. */
const char *describe_interval(const struct log_view *view);
/* Members of JSON objects; they start with a comma. */
void write_json_interval(FILE *out, const struct log_view *view);
void write_json_step(FILE *out, const struct log_step *step);

#endif

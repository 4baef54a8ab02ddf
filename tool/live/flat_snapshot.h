/* The rows of a snapshot for a flat log, which an earlier release began. */
#ifndef ARCTALLY_TOOL_LIVE_FLAT_SNAPSHOT_H
#define ARCTALLY_TOOL_LIVE_FLAT_SNAPSHOT_H

#include "tool/input/log_file.h"
#include "tool/input/profile.h"

/* `named` has a struct log_function for each key that the log has a name for. */
void add_flat_rows(struct log_record *names, struct log_record *snapshot, const struct table *named,
                   struct profile *profile);

#endif

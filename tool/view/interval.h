/* How reports tell which snapshots of a log they show. */
#ifndef ARCTALLY_TOOL_VIEW_INTERVAL_H
#define ARCTALLY_TOOL_VIEW_INTERVAL_H

#include "tool/input/profile.h"

#include <stdio.h>

/* One line. */
const char *describe_interval(const struct timeline *timeline);

/* Members of JSON objects; they start with a comma. */
void write_json_interval(FILE *out, const struct timeline *timeline);
void write_json_snapshot(FILE *out, const struct snapshot *snapshot);

#endif

/* How reports tell which snapshots of a log they show. */
#ifndef ARCTALLY_TOOL_VIEW_INTERVAL_H
#define ARCTALLY_TOOL_VIEW_INTERVAL_H

#include "tool/input/profile.h"
#include "tool/util/json.h"

/* One line. */
const char *describe_interval(const struct timeline *timeline);

/* Members of JSON objects. */
void write_json_interval(struct json *json, const struct timeline *timeline);
void write_json_snapshot(struct json *json, const struct snapshot *snapshot);

#endif

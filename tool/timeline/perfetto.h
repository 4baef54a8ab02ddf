/* Tracks as Chrome's trace events, which Perfetto draws as flame charts. */
#ifndef ARCTALLY_TOOL_TIMELINE_PERFETTO_H
#define ARCTALLY_TOOL_TIMELINE_PERFETTO_H

#include "tool/util/json.h"
#include "tracks.h"

/* Writes the member "traceEvents" of the open object. */
void write_trace_events(struct json *json, const struct tracks *tracks);

#endif

/* Tracks, in the formats of the two viewers. Each function writes members of the open object. */
#ifndef ARCTALLY_TOOL_TIMELINE_VIEWERS_H
#define ARCTALLY_TOOL_TIMELINE_VIEWERS_H

#include "tool/util/json.h"
#include "tracks.h"

/* Chrome's "traceEvents", which Perfetto draws as flame charts. */
void write_trace_events(struct json *json, const struct tracks *tracks);
/* The Firefox Profiler's processed format. */
void write_firefox_profile(struct json *json, const struct tracks *tracks, const char *title);

/* It is exact. */
void json_milliseconds(struct json *json, const char *key, uint64_t nanoseconds);
/* "cpu_ms", "usual_ms" and "calls", which both viewers show. */
void write_call_figures(struct json *json, const struct single_call *call);

#endif

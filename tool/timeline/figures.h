/* Numbers as both viewers take them. */
#ifndef ARCTALLY_TOOL_TIMELINE_FIGURES_H
#define ARCTALLY_TOOL_TIMELINE_FIGURES_H

#include "tool/findings/slow_calls.h"
#include "tool/util/json.h"

/* These are exact. */
void json_microseconds(struct json *json, const char *key, uint64_t nanoseconds);
void json_milliseconds(struct json *json, const char *key, uint64_t nanoseconds);

/* Writes the members "cpu_ms", "usual_ms" and "calls". */
void write_call_figures(struct json *json, const struct single_call *call);

#endif

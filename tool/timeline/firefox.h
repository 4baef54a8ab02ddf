/* Tracks in the Firefox Profiler's processed format. */
#ifndef ARCTALLY_TOOL_TIMELINE_FIREFOX_H
#define ARCTALLY_TOOL_TIMELINE_FIREFOX_H

#include "tool/util/json.h"
#include "tracks.h"

/* Writes the profile's members into the open object. */
void write_firefox_profile(struct json *json, const struct tracks *tracks, const char *title);

#endif

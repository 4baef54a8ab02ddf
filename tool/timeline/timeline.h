/* `export --format timeline`. */
#ifndef ARCTALLY_TOOL_TIMELINE_TIMELINE_H
#define ARCTALLY_TOOL_TIMELINE_TIMELINE_H

#include "tool/export/export.h"

/* The profile has to keep its times and threads. */
void export_timeline(FILE *out, const struct export_request *request);

#endif

/* A snapshot log's figures over time, for the HTML page. */
#ifndef ARCTALLY_TOOL_EXPORT_TIMELINE_H
#define ARCTALLY_TOOL_EXPORT_TIMELINE_H

#include "tool/model/model.h"

#include <stdio.h>

/* One JSON object. The model is of a log that was opened with KEEP_SNAPSHOTS. */
void write_timeline(FILE *out, const struct model *model);

#endif

/* The options of `flags` that `build` and `rebuild` have too. */
#ifndef ARCTALLY_TOOL_CMD_FLAGS_H
#define ARCTALLY_TOOL_CMD_FLAGS_H

#include "shared/options.h"

/* What --plugin-arg does to a struct instrumentation. */
setter add_plugin_argument;
extern const char dormant_help[], plugin_argument_help[];

#endif

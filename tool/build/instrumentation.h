/* How code is to be instrumented: the options that `flags` and `build` share, and the specs file
   that carries them to every pass of the compiler. */
#ifndef ARCTALLY_TOOL_BUILD_INSTRUMENTATION_H
#define ARCTALLY_TOOL_BUILD_INSTRUMENTATION_H

#include "tool/util/options.h"

#include <stdbool.h>
#include <stdint.h>

struct instrumentation {
    bool is_dormant;
    char **arguments; /* each KEY or KEY=VALUE, with paths made absolute */
    size_t argument_count;
    uint64_t filter_hash; /* of what the filter files hold */
};

/* What --plugin-arg does to one of the above. */
setter add_plugin_argument;
extern const char dormant_help[], plugin_argument_help[];

/* The text changes with anything that changes the code, so that compiler caches see it. */
char *specs_text(const struct instrumentation *instrumentation, const char *target);
/* Returns the installed specs file if there are no plugin arguments, and else writes one that has
 * them. */
char *specs_path(const struct instrumentation *instrumentation, const char *target);

#endif

/* How code is to be instrumented: the options that `flags` and `build` share, and the specs file
   that carries them to every pass of the compiler. */
#ifndef ARCTALLY_TOOL_BUILD_INSTRUMENTATION_H
#define ARCTALLY_TOOL_BUILD_INSTRUMENTATION_H

#include "lib/base/table.h"
#include "lib/base/text.h"

struct instrumentation {
    bool is_dormant;
    struct table arguments; /* const char *: each KEY or KEY=VALUE, with paths made absolute */
    uint64_t filter_hash;   /* of what the filter files hold */
};

/* These return NULL on failure. */

/* The text changes with anything that changes the code, so that compiler caches see it. */
char *specs_text(const struct instrumentation *instrumentation, const char *target,
                 struct failure *failure);
/* Returns the installed specs file if there are no plugin arguments, and else writes one that has
 * them. */
char *specs_path(const struct instrumentation *instrumentation, const char *target,
                 struct failure *failure);

#endif

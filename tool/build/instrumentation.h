/* How code is to be instrumented: the options that `flags` and `build` share, and the specs file
   that carries them to every pass of the compiler. */
#ifndef ARCTALLY_TOOL_BUILD_INSTRUMENTATION_H
#define ARCTALLY_TOOL_BUILD_INSTRUMENTATION_H

#include <argp.h>
#include <stdbool.h>
#include <stdint.h>

struct instrumentation {
    bool is_dormant;
    char **arguments; /* each KEY or KEY=VALUE, with paths made absolute */
    size_t argument_count;
    uint64_t filter_hash; /* of what the filter files hold */
};

/* --dormant and --plugin-arg. A command's parser passes one of the above as this child's input. */
extern const struct argp instrumentation_parser;
/* What --plugin-arg does. Ends the program on a bad argument. */
void add_plugin_argument(struct instrumentation *instrumentation, const struct argp_state *state,
                         char *argument);

/* The text changes with anything that changes the code, so that compiler caches see it. */
char *specs_text(const struct instrumentation *instrumentation, const char *target);
/* Returns the installed specs file if there are no plugin arguments, and else writes one that has
 * them. */
char *specs_path(const struct instrumentation *instrumentation, const char *target);

#endif

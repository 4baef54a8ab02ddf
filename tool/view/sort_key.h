/* The values of --sort. */
#ifndef ARCTALLY_TOOL_VIEW_SORT_KEY_H
#define ARCTALLY_TOOL_VIEW_SORT_KEY_H

#include "tool/util/options.h"

enum sort_key { BY_SELF, BY_TOTAL, BY_CALLS, BY_NAME };

static inline enum sort_key parse_sort_key(const struct argp_state *state, const char *value)
{
    static const char *const names[] = {"self", "total", "calls", "name", NULL};
    return parse_choice(state, "--sort", value, names);
}

#endif

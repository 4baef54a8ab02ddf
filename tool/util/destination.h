/* A stream that a command has opened for its output, and what may be shown there. */
#ifndef ARCTALLY_TOOL_UTIL_DESTINATION_H
#define ARCTALLY_TOOL_UTIL_DESTINATION_H

#include <stdbool.h>
#include <stdio.h>

struct destination {
    FILE *stream;
    size_t width; /* of the terminal; SIZE_MAX if there is no limit */
    bool has_colour;
};

#endif

/* Where a command's output goes. A file appears whole or not at all. */
#ifndef ARCTALLY_TOOL_UTIL_DESTINATION_H
#define ARCTALLY_TOOL_UTIL_DESTINATION_H

#include <stdbool.h>
#include <stdio.h>

struct destination {
    FILE *stream;
    size_t width; /* of the terminal; SIZE_MAX if there is no limit */
    bool has_colour;
};

/* `path` is NULL for standard output. There is one destination at a time. */
struct destination destination_open(const char *path);
/* On a terminal, text for people has colour and goes through the pager. */
struct destination destination_open_paged(const char *path, bool is_for_people);
/* Ends the program if anything could not be written. */
void destination_close(const struct destination *destination);

#endif

/* Where a command's results go: a file, standard output or a pager. */
#ifndef ARCTALLY_TOOL_CMD_SHARED_OUTPUT_H
#define ARCTALLY_TOOL_CMD_SHARED_OUTPUT_H

#include "tool/util/destination.h"

/* `path` is NULL for standard output. There is one destination at a time. A file appears whole or
 * not at all. */
struct destination destination_open(const char *path);
/* On a terminal, text for people has colour and goes through the pager. */
struct destination destination_open_paged(const char *path, bool is_for_people);
/* Ends the program if anything could not be written. */
void destination_close(const struct destination *destination);
/* Ends the program if writing to `path`, or to standard output if that is NULL, would change an
   input. */
void refuse_output_over_input(const char *path);

#endif

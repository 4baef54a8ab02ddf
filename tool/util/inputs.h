/* The files that this command reads, by identity, so that no output can take the place of one. */
#ifndef ARCTALLY_TOOL_UTIL_INPUTS_H
#define ARCTALLY_TOOL_UTIL_INPUTS_H

#include "lib/base/text.h"

/* These two never end the program, and noting a file again takes no more memory. */
void note_input(const char *path);
/* Notes the directory and the profile's files in it. Its gmon.out and mon.out files are not read,
 * so they may be written over. */
void note_input_profile(const char *path, int directory);

/* Fails if writing to `path`, or to standard output if that is NULL, would change one. */
bool spares_inputs(const char *path, struct failure *failure);

#endif

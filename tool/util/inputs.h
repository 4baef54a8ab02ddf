/* The files that this command reads, by identity, so that no output can take the place of one. */
#ifndef ARCTALLY_TOOL_UTIL_INPUTS_H
#define ARCTALLY_TOOL_UTIL_INPUTS_H

void note_input(const char *path);
/* All that makes up the profile, which its gmon.out and mon.out files do not. */
void note_input_profile(const char *path, int directory);

/* Ends the program if writing to `path`, or to standard output if that is NULL, would change one.
 */
void refuse_output_over_input(const char *path);

#endif

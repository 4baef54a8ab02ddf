/* Files made for a build, which it may record and use long after: specs files and wrappers. They
   are kept in a directory of the user's, under names that follow from their contents. */
#ifndef ARCTALLY_TOOL_UTIL_STATE_FILES_H
#define ARCTALLY_TOOL_UTIL_STATE_FILES_H

#include <sys/types.h>

/* A path in that directory, which is the same for the same `kind` and `identity`. */
char *state_path(const char *kind, const char *identity);

/* Replaces the file, and creates its folders if need be. A file that already has this text is left
   alone, so that its time does not change. Ends the program if it can't be written. */
void write_state_file(const char *path, const char *text, mode_t mode);

#endif

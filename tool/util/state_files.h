/* Files made for a build, which it may record and use long after: specs files and wrappers. They
   are kept in a directory of the user's, under names that follow from their contents. */
#ifndef ARCTALLY_TOOL_UTIL_STATE_FILES_H
#define ARCTALLY_TOOL_UTIL_STATE_FILES_H

#include "lib/base/text.h"

#include <sys/types.h>

const char *state_directory(void);
/* No file in it may be written or used unless this holds. */
bool check_state_directory(struct failure *failure);
/* A path in that directory, which is the same for the same `kind` and `identity`. */
char *state_path(const char *kind, const char *identity);

/* Replaces the file, and creates its folders if need be. A file that already has this text is left
   alone, so that its time does not change. */
bool write_state_file(const char *path, const char *text, mode_t mode, struct failure *failure);

#endif

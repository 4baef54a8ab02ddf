/* A private folder for files that don't outlast the command. */
#ifndef ARCTALLY_TOOL_UTIL_TEMPORARY_H
#define ARCTALLY_TOOL_UTIL_TEMPORARY_H

#include "lib/base/text.h"

/* Makes it in $TMPDIR or /tmp, and returns its absolute path, or NULL. The caller removes it. */
char *make_temporary_folder(const char *purpose, struct failure *failure);

#endif

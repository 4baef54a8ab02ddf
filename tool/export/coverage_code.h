/* The code that a coverage export is about. */
#ifndef ARCTALLY_TOOL_EXPORT_COVERAGE_CODE_H
#define ARCTALLY_TOOL_EXPORT_COVERAGE_CODE_H

#include "tool/input/profile.h"

/* Adds the code of an executable, a library, an archive or an object to the profile, as code that
   never ran unless the profile has counts for it. Call it before a model is built. */
bool add_unrun_code(struct profile *profile, const char *path, struct failure *failure);

/* Fails if any function's lines were counted after optimization. An optimizer merges and hoists
   code, so a line that never ran can then have a count. */
bool check_lines_are_true(struct profile *profile, struct failure *failure);

#endif

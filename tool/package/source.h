/* What an argument of `arctally rebuild` names. */
#ifndef ARCTALLY_TOOL_PACKAGE_SOURCE_H
#define ARCTALLY_TOOL_PACKAGE_SOURCE_H

#include "job.h"

/* Whether the text has the form PACKAGE or PACKAGE=VERSION. */
bool is_package_name(const char *text);
/* Works out `kind`, `source` and `name` from the argument. `name` is set even on failure. */
bool rebuild_identify(struct rebuild *job);
/* Copies the source folder to `target`. An output folder inside it is left out. */
bool rebuild_copy_folder(struct rebuild *job, const char *target);

#endif

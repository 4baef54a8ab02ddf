/* Where the plugin and its specs files are, found from the place of the running command. */
#ifndef ARCTALLY_TOOL_UTIL_INSTALLATION_H
#define ARCTALLY_TOOL_UTIL_INSTALLATION_H

#include "lib/base/text.h"

/* The directory of the plugins, or where they should be. */
const char *library_directory(void);
/* Fails if they are not there, or flags can't name that place. */
bool check_installation(struct failure *failure);

/* The shared runtime for this processor, which may be missing. */
const char *installed_runtime_path(void);

/* `target` is a processor's name, or a triplet that starts with one. */
char *installed_specs_path(const char *target, bool is_dormant);
bool has_plugin_for(const char *target, const char *gcc_version);

#endif

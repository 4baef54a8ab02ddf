/* Where the plugin and its specs files are, found from the place of the running command. */
#ifndef ARCTALLY_TOOL_UTIL_INSTALLATION_H
#define ARCTALLY_TOOL_UTIL_INSTALLATION_H

#include <stdbool.h>

/* Returns the directory of the plugins, or ends the program if they are not installed. */
const char *library_directory(void);

/* The shared runtime for this processor, which may be missing. */
const char *installed_runtime_path(void);

/* `target` is a processor's name, or a triplet that starts with one. */
char *installed_specs_path(const char *target, bool is_dormant);
bool has_plugin_for(const char *target, const char *gcc_version);

#endif

/* Tells the distribution's files from the user's own. */
#ifndef ARCTALLY_TOOL_DISTRO_OWNERSHIP_H
#define ARCTALLY_TOOL_DISTRO_OWNERSHIP_H

#include <stdbool.h>

/* Whether dpkg, rpm or pacman has installed the file that `path` leads to. */
bool is_packaged(const char *path);

#endif

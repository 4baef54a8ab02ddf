/* What dpkg knows of the machine's files. */
#ifndef ARCTALLY_TOOL_DISTRO_DEBIAN_PACKAGES_H
#define ARCTALLY_TOOL_DISTRO_DEBIAN_PACKAGES_H

#include <stdbool.h>

/* The name of the source package that the file was built from, or NULL if no package has the file
   or there is no dpkg. */
const char *source_package_of(const char *path);

/* Whether this source is glibc or GCC. The code that wakes a program needs those to be plain. */
bool must_stay_plain(const char *source);
/* Whether the file is known to be one of their libraries by its name alone, which saves asking. */
bool is_toolchain_library(const char *path);

#endif

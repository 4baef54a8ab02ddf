/* The Debian version of a rebuild, which has to be above the original and below its updates. */
#ifndef ARCTALLY_TOOL_DISTRO_VERSIONS_H
#define ARCTALLY_TOOL_DISTRO_VERSIONS_H

#include <stdbool.h>

/* `binary_upload` is the highest N of the source's packages that end in +bN, or 0.
   `is_debian_stable` tells that updates will come from Debian's stable release alone. */
const char *rebuilt_version(const char *source_version, unsigned long binary_upload,
                            bool is_debian_stable);

/* Returns a rebuild's version without its suffix, and any other version as it is. `custom_suffix`
   is one that the user has chosen, or NULL. */
const char *original_version(const char *version, const char *custom_suffix);
bool is_rebuilt_version(const char *version, const char *custom_suffix);

/* The N of a version that ends in +bN, or 0. */
unsigned long binary_upload_of(const char *version);

/* dpkg decides. */
bool is_later_version(const char *version, const char *other);

#endif

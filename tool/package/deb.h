/* Rebuilds through dpkg-buildpackage. */
#ifndef ARCTALLY_TOOL_PACKAGE_DEB_H
#define ARCTALLY_TOOL_PACKAGE_DEB_H

#include "packager.h"

/* The parts that builds through sbuild share. */
#define DEBIAN_PACKAGES "*.{deb,ddeb,udeb}"
bool debian_copy_source(struct rebuild *job);
bool debian_add_suffix(struct rebuild *job);
bool debian_unpack(struct rebuild *job, const char *package, const char *folder);

/* The build profiles in force, as a LIST of const char *. */
struct table build_profiles(const struct rebuild *job);
/* The changes to the environment that carry the build's options and profiles. */
const char *const *build_settings(const struct rebuild *job);

#endif

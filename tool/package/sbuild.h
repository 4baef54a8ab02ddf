/* Rebuilds through sbuild, in a chroot that gets a copy of this arctally. */
#ifndef ARCTALLY_TOOL_PACKAGE_SBUILD_H
#define ARCTALLY_TOOL_PACKAGE_SBUILD_H

#include "packager.h"

extern const struct packager sbuild_packager;

#endif
